// The commands of `cuward`. Each takes its own name as argv[0], and returns the exit status.
#pragma once

#include <stdexcept>

namespace cuward {

int run_command(int argc, char** argv);
int report_command(int argc, char** argv);
int replay_command(int argc, char** argv);
int doctor_command(int argc, char** argv);
int help_command(int argc, char** argv);

// These two are started by cuward itself.
int symbolize_command(int argc, char** argv);
int probe_command(int argc, char** argv);

// Bad usage or unreadable input: printed, with exit status 2.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace cuward
