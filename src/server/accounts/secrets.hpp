// Passwords and tokens, with libsodium.
#pragma once

#include <cstddef>
#include <string>

namespace frazil::server {

/// In hexadecimal.
std::string random_text(std::size_t bytes);

/// For a secret that is random, and so needs neither salt nor a slow hash.
std::string hash_secret(const std::string& secret);

/// Argon2id, over 64 MB.
std::string hash_password(const std::string& password);
/// An empty hash matches nothing, but takes as long, so that the time does not tell who has an account.
bool password_matches(const std::string& hash, const std::string& password);

}  // namespace frazil::server
