// checkpoint.bin: a signature, the format's version, the job's identity, the method's state, and a CRC-32 of
// all that. It is streamed in both directions, so it needs no memory of its own.
#pragma once

#include <filesystem>

#include "core/checkpoint.hpp"
#include "jobs/identity.hpp"

namespace frazil {

void write_checkpoint(const std::filesystem::path& file, const Identity& identity,
                      const Checkpoints::Transfer& state);

/// Throws InputError, before touching the state, if the file is damaged or has another version or identity.
void read_checkpoint(const std::filesystem::path& file, const Identity& identity,
                     const Checkpoints::Transfer& state);

}  // namespace frazil
