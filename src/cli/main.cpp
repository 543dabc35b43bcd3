#include "cli/program.hpp"

int main(int argc, char** argv) {
  return frazil::run_program(frazil::job_types(), frazil::commands(), {argv + 1, argv + argc});
}
