// The test programs' kernels, compiled to PTX for a card and natively for the simulator. Whoever
// includes this supplies KERNEL, DEVICE, at(), thread_index(), thread_count(), keep_waiting(),
// pass_time() and add().
#pragma once

#include "tests/kernels/number_type.h"

using Address = unsigned long long;

DEVICE unsigned long long load(Address address, unsigned width) {
  unsigned long long value = 0;
  for (unsigned i = 0; i < width; ++i) {
    value |= static_cast<unsigned long long>(*at<unsigned char>(address + i)) << (8 * i);
  }
  return value;
}

DEVICE void store(Address address, unsigned long long value, unsigned width) {
  for (unsigned i = 0; i < width; ++i) *at<unsigned char>(address + i) = value >> (8 * i);
}

// Halves are converted by hand, as no one type for them exists on both sides. Subnormals flush.
DEVICE float widen(unsigned bits, NumberType type) {
  if (type == NumberType::f32) return __builtin_bit_cast(float, bits);
  if (type == NumberType::bf16) return __builtin_bit_cast(float, bits << 16);
  const unsigned exponent = bits >> 10 & 31;
  const unsigned wide = exponent == 31 ? 255 : exponent + 112;
  const unsigned magnitude = exponent == 0 ? 0 : wide << 23 | (bits & 1023) << 13;
  return __builtin_bit_cast(float, (bits & 0x8000) << 16 | magnitude);
}

DEVICE unsigned narrow(float value, NumberType type) {
  const auto bits = __builtin_bit_cast(unsigned, value);
  if (type == NumberType::f32) return bits;
  if (type == NumberType::bf16) return bits >> 16;
  const unsigned exponent = bits >> 23 & 255;
  const unsigned small = exponent > 142 ? 31 : exponent - 112;
  return (bits >> 16 & 0x8000) | (exponent < 113 ? 0 : small << 10 | (bits >> 13 & 1023));
}

extern "C" KERNEL void nothing() {}

extern "C" KERNEL void poke(Address address, unsigned long long value, unsigned width) {
  store(address, value, width);
}

extern "C" KERNEL void copy_item(Address to, Address from, unsigned width) {
  store(to, load(from, width), width);
}

// Takes about `delay` microseconds first, so that on a card it is still running when the host goes
// on.
extern "C" KERNEL void fill(Address begin, unsigned long long size, unsigned value,
                            unsigned delay) {
  pass_time(delay);
  for (Address i = thread_index(); i < size; i += thread_count()) {
    *at<unsigned char>(begin + i) = value;
  }
}

extern "C" KERNEL void add_one(Address address, NumberType type) {
  if (type == NumberType::f64) {
    *at<double>(address) = add(*at<double>(address), 1.0);
  } else {
    const unsigned width = width_of(type);
    store(address, narrow(add(widen(load(address, width), type), 1.0F), type), width);
  }
}

extern "C" KERNEL void sum(Address result, Address begin, unsigned count, NumberType type) {
  double total = 0;
  for (unsigned i = 0; i < count; ++i) {
    const Address item = begin + Address{i} * width_of(type);
    total += type == NumberType::f64 ? *at<double>(item) : widen(load(item, width_of(type)), type);
  }
  *at<double>(result) = total;
}

// Sets one flag, then spins until the other is set.
extern "C" KERNEL void meet(Address mine, Address theirs) {
  *at<volatile unsigned>(mine) = 1;
  while (*at<volatile unsigned>(theirs) == 0) keep_waiting();
}

// The classic off-by-one: `i <= n`.
KERNEL void saxpy(int n, float a, const float* x, float* y) {
  const auto i = static_cast<int>(thread_index());
  if (i > n) return;
  const float product = i < n ? a * *at<float>(reinterpret_cast<Address>(x + i)) : 1.0F;
  float* out = at<float>(reinterpret_cast<Address>(y + i));
  *out = i < n ? add(product, *out) : product;
}
