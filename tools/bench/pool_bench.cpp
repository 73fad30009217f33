// The pool against its peers: each step frees a random live block and takes a new one.
#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#include "core/pool.h"
#include "tools/bench/allocators.h"

using namespace cuward;

namespace {

class Ours final : public Allocator, Upstream {
 public:
  explicit Ours(Bytes size) : pool_(*this, {.reserve = size, .may_grow = false}) {}
  std::uint64_t allocate(std::uint64_t size) override { return raw(pool_.allocate(size)); }
  void free(std::uint64_t address) override { pool_.free(DeviceAddress{address}); }

 private:
  std::optional<DeviceAddress> acquire(Bytes /*size*/) override {
    return DeviceAddress{Bytes{1} << 44};
  }
  bool release(Range /*region*/) override { return true; }

  Pool pool_;
};

struct Step {
  std::uint32_t slot;
  std::uint32_t size;
};

struct Workload {
  std::size_t live;
  std::vector<Step> steps;  // the first `live` fill the pool

  Workload(std::size_t live, std::size_t count, bool log_uniform) : live(live) {
    std::mt19937_64 random(1);
    std::uniform_real_distribution<double> unit;
    for (std::size_t i = 0; i < live + count; ++i) {
      const double size =
          log_uniform ? 256 * std::exp2(12 * unit(random)) : 256 + (MiB - 256) * unit(random);
      steps.push_back({static_cast<std::uint32_t>(i < live ? i : random() % live),
                       static_cast<std::uint32_t>(size)});
    }
  }
};

struct Measured {
  double nanoseconds = 0;
  double tightness = 0;
  double host_bytes = 0;
};

using Factory = std::unique_ptr<Allocator> (*)(std::uint64_t);

double heap_in_use() { return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd); }

Measured run_once(Factory make, const Workload& load) {
  std::vector<std::uint64_t> addresses(load.live);
  const double heap_before = heap_in_use();
  const auto allocator = make(16 * GiB * (load.live / 10'000));
  for (std::size_t i = 0; i < load.live; ++i)
    addresses[i] = allocator->allocate(load.steps[i].size);
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = load.live; i < load.steps.size(); ++i) {
    std::uint64_t& address = addresses[load.steps[i].slot];
    allocator->free(address);
    address = allocator->allocate(load.steps[i].size);
  }
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  const double host_bytes = heap_in_use() - heap_before;

  std::vector<Bytes> sizes(load.live);
  for (const Step step : load.steps) sizes[step.slot] = step.size;
  Bytes requested = 0;
  Bytes end = 0;
  for (std::size_t i = 0; i < load.live; ++i) {
    if (addresses[i] == 0) std::abort();
    requested += sizes[i];
    end = std::max(end, addresses[i] + sizes[i]);
  }
  const Bytes span = end - *std::min_element(addresses.begin(), addresses.end());
  return {time.count() / static_cast<double>(load.steps.size() - load.live),
          static_cast<double>(span) / static_cast<double>(requested),
          host_bytes / static_cast<double>(load.live)};
}

// The contenders take turns, so that a slow spell of the machine falls on all of them.
std::vector<Measured> medians(const std::vector<std::pair<Factory, const Workload*>>& contenders) {
  std::vector<std::vector<Measured>> runs(contenders.size());
  for (int round = 0; round < 5; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i)
      runs[i].push_back(run_once(contenders[i].first, *contenders[i].second));
  }
  std::vector<Measured> middle;
  for (auto& all : runs) {
    std::sort(all.begin(), all.end(),
              [](auto& a, auto& b) { return a.nanoseconds < b.nanoseconds; });
    middle.push_back(all[2]);
  }
  return middle;
}

}  // namespace

std::unique_ptr<Allocator> make_cuward(std::uint64_t size) { return std::make_unique<Ours>(size); }

int main(int argc, char** argv) {
  // The C library's mutexes skip their atomics until a process has had a second thread.
  std::thread([] {}).join();
  const std::size_t steps = argc > 1 ? std::stoul(argv[1]) : 1'000'000;
  std::printf(
      "| Sizes | Allocator | Live blocks | ns per pair | Time over the first row | Tightness | "
      "Host bytes per block |\n"
      "|---|---|---|---|---|---|---|\n");
  for (const bool log_uniform : {false, true}) {
    const std::array loads{Workload(10'000, steps, log_uniform),
                           Workload(100'000, steps, log_uniform),
                           Workload(1'000'000, steps, log_uniform)};
    std::vector<const char*> names{"cuward"};
    std::vector<std::pair<Factory, const Workload*>> contenders{{make_cuward, loads.data()}};
    const auto add = [&](const char* name, Factory make, const Workload& load) {
      if (make == nullptr) return;
      names.push_back(name);
      contenders.emplace_back(make, &load);
    };
    add("XLA", make_xla, loads[0]);
    add("VMA", make_vma, loads[0]);
    add("cuward", make_cuward, loads[1]);
    add("cuward", make_cuward, loads[2]);
    const std::vector<Measured> results = medians(contenders);
    for (std::size_t i = 0; i < results.size(); ++i) {
      std::printf("| %s | %s | %zu | %.0f | %.2f | %.3f | %.0f |\n",
                  log_uniform ? "log-uniform" : "uniform", names[i], contenders[i].second->live,
                  results[i].nanoseconds, results[i].nanoseconds / results[0].nanoseconds,
                  results[i].tightness, results[i].host_bytes);
    }
  }
}
