#pragma once

enum class NumberType : unsigned { f16, bf16, f32, f64 };

constexpr unsigned width_of(NumberType type) {
  return type == NumberType::f64 ? 8 : type == NumberType::f32 ? 4 : 2;
}
