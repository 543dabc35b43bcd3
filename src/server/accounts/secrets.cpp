#include "server/accounts/secrets.hpp"

#include <sodium.h>

#include <array>
#include <span>
#include <vector>

#include "core/error.hpp"

namespace frazil::server {
namespace {

void prepare_sodium() {
  static const bool is_ready = sodium_init() >= 0;
  require(is_ready, "a source of random numbers");
}

std::string hexadecimal(std::span<const unsigned char> bytes) {
  std::vector<char> text(2 * bytes.size() + 1);
  return sodium_bin2hex(text.data(), text.size(), bytes.data(), bytes.size());
}

}  // namespace

std::string random_text(std::size_t bytes) {
  prepare_sodium();
  std::vector<unsigned char> random(bytes);
  randombytes_buf(random.data(), random.size());
  return hexadecimal(random);
}

std::string hash_secret(const std::string& secret) {
  prepare_sodium();
  std::array<unsigned char, crypto_generichash_BYTES> hash{};
  crypto_generichash(hash.data(), hash.size(), reinterpret_cast<const unsigned char*>(secret.data()),
                     secret.size(), nullptr, 0);
  return hexadecimal(hash);
}

std::string hash_password(const std::string& password) {
  prepare_sodium();
  std::array<char, crypto_pwhash_argon2id_STRBYTES> hash{};
  if (crypto_pwhash_argon2id_str(hash.data(), password.data(), password.size(),
                                 crypto_pwhash_argon2id_OPSLIMIT_MODERATE,
                                 crypto_pwhash_argon2id_MEMLIMIT_INTERACTIVE) != 0)
    throw Error("the server", "has too little memory to hash a password", "Free 64 MB, and try again.");
  return hash.data();
}

bool password_matches(const std::string& hash, const std::string& password) {
  prepare_sodium();
  if (!hash.empty())
    return crypto_pwhash_argon2id_str_verify(hash.c_str(), password.data(), password.size()) == 0;
  hash_password(password);
  return false;
}

}  // namespace frazil::server
