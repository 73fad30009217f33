#include "tests/core/host_device.h"

std::unique_ptr<cuward::TestDevice> cuward::make_test_device() {
  return std::make_unique<HostDevice>();
}
