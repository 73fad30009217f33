// The library's own list of driver hooks, for the tests that go through all of them.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

struct Listed {
  std::string symbol;
  std::string name;
  int version;

  bool per_thread() const { return symbol.ends_with("_ptds") || symbol.ends_with("_ptsz"); }
  int since() const { return per_thread() ? std::max(version, 7000) : version; }
};

std::vector<Listed> listed_hooks();
