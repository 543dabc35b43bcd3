// Signing in, tokens and users.
#include <algorithm>

#include "core/format.hpp"
#include "core/letter_case.hpp"
#include "jobs/text.hpp"
#include "server/accounts/folders.hpp"
#include "server/accounts/secrets.hpp"
#include "server/call.hpp"

namespace frazil::server {
namespace {

constexpr int kSessionDays = 30, kMostEachUser = 100;

Json user_json(const User& user) {
  return {{"name", user.name}, {"admin", user.is_admin}, {"created", user.created}};
}

Json token_json(const Credential& token) {
  return {{"id", token.id},
          {"name", token.name},
          {"user", token.user},
          {"created", token.created},
          {"days", token.days}};
}

User& user_named(Directory& directory, const std::string& name) {
  const auto found = std::ranges::find(directory.users, name, &User::name);
  if (found == directory.users.end()) not_found(name, "user");
  return *found;
}

User new_user(const Json& body, bool is_admin) {
  const std::string name = body.at("name");
  const auto is_plain = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  const auto is_allowed = [&](char c) { return is_plain(c) || c == '.' || c == '_' || c == '@' || c == '-'; };
  if (!is_plain(name.front()) || !std::ranges::all_of(name, is_allowed))
    throw InputError(name, "cannot be a user's name",
                     "Use letters, digits and . _ @ -, and start with a letter.");
  return {name, hash_password(body.at("password")), is_admin, utc_now()};
}

void add_user(Directory& directory, const User& user) {
  const auto is_alike = [&](const User& other) { return lower_case(other.name) == lower_case(user.name); };
  if (std::ranges::any_of(directory.users, is_alike))
    throw HttpError(409, user.name, "is the name of another user", "Choose another.");
  directory.users.push_back(user);
}

void require_an_admin(const Directory& directory) {
  if (std::ranges::none_of(directory.users, &User::is_admin))
    throw HttpError(409, "the change", "would leave no administrator", "Make another user one first.");
}

/// Returns its secret. A user's oldest session gives way if there are too many.
std::string add_credential(Directory& directory, Credential& credential) {
  const auto is_alike = [&](const Credential& other) {
    return other.user == credential.user && other.is_session() == credential.is_session();
  };
  if (std::ranges::count_if(directory.credentials, is_alike) >= kMostEachUser) {
    if (!credential.is_session()) throw HttpError(409, credential.user, "has 100 tokens", "Revoke some.");
    directory.credentials.erase(std::ranges::find_if(directory.credentials, is_alike));
  }
  std::string secret = "frazil_" + random_text(24);
  credential.id = random_text(6);
  credential.hash = hash_secret(secret);
  credential.created = utc_now();
  directory.credentials.push_back(credential);
  return secret;
}

Response with_cookie(const Call& call, Response response, const std::string& secret) {
  response.headers["Set-Cookie"] = formatted(
      "{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{}", call.service.cookie_name, secret,
      secret.empty() ? 0 : kSessionDays * 86400, call.service.site.is_secure(call.request) ? "; Secure" : "");
  return response;
}

Response start_session(Call& call, const std::string& name) {
  Credential session{.user = name, .days = kSessionDays};
  std::string secret;
  Json user;
  call.service.accounts.update([&](Directory& directory) {
    user = user_json(user_named(directory, name));
    secret = add_credential(directory, session);
  });
  return with_cookie(call, json_response(user), secret);
}

bool is_password_of(Call& call, const std::string& name, const std::string& password) {
  if (const int seconds = call.service.throttle.try_guess(name, call.request.peer); seconds > 0) {
    throw HttpError(429, "signing in", "is paused after several wrong passwords",
                    formatted("Try again in {} s.", seconds), seconds);
  }
  const std::shared_ptr<const Directory> directory = call.service.accounts.now();
  const User* user = directory->user(name);
  if (!password_matches(user == nullptr ? "" : user->password_hash, password)) return false;
  call.service.throttle.note_success(name, call.request.peer);
  return true;
}

Response set_up(Call& call) {
  const User user = new_user(call.body, true);
  const std::vector<std::string> folders =
      checked_folders(call.body.value("folders", std::vector<std::string>()));
  // One thread serves this route, so the token cannot be used between the check and the end.
  if (call.service.setup_hash.empty()) throw HttpError(401, "the link", "has been used", "Sign in.");
  call.service.accounts.update([&](Directory& directory) {
    // With --new-admin, this is how a forgotten password is replaced.
    std::erase_if(directory.users, [&](const User& one) { return one.name == user.name; });
    std::erase_if(directory.credentials, [&](const Credential& one) { return one.user == user.name; });
    add_user(directory, user);
    if (!folders.empty()) directory.folders = folders;
  });
  {
    const std::scoped_lock lock(call.service.setup_mutex);
    call.service.setup_hash.clear();
  }
  return start_session(call, user.name);
}

Response sign_in(Call& call) {
  const std::string name = call.body.at("name");
  if (!is_password_of(call, name, call.body.at("password")))
    throw HttpError(401, "the name or the password", "is wrong", "An administrator can set a new password.");
  return start_session(call, name);
}

Response sign_out(Call& call) {
  call.service.accounts.update([&](Directory& directory) {
    std::erase_if(directory.credentials,
                  [&](const Credential& one) { return one.id == call.credential->id; });
  });
  return with_cookie(call, {}, "");
}

Response change_password(Call& call) {
  if (!is_password_of(call, call.user->name, call.body.at("current")))
    throw HttpError(403, "the current password", "is wrong", "An administrator can set a new one.");
  const std::string hash = hash_password(call.body.at("password"));
  call.service.accounts.update([&](Directory& directory) {
    user_named(directory, call.user->name).password_hash = hash;
    std::erase_if(directory.credentials, [&](const Credential& one) {
      return one.user == call.user->name && one.is_session() && one.id != call.credential->id;
    });
  });
  return {};
}

bool may_see(const Call& call, const Credential& token) {
  return !token.is_session() && !token.has_expired() &&
         (call.user->is_admin || token.user == call.user->name);
}

Response list_tokens(Call& call) {
  Json tokens = Json::array();
  for (const Credential& token : call.directory->credentials) {
    if (may_see(call, token)) tokens.push_back(token_json(token));
  }
  return json_response(tokens);
}

Response create_token(Call& call) {
  Credential token{.user = call.user->name, .name = call.body.at("name"), .days = call.body.value("days", 0)};
  if (const Credential& maker = *call.credential; !maker.is_session() && maker.days > 0) {
    const double days_left = maker.days - seconds_since(maker.created) / 86400;
    if (token.days == 0 || token.days > days_left)
      throw HttpError(403, "the new token", "would outlast the one that asks for it",
                      "Give fewer days, or sign in.");
  }
  std::string secret;
  call.service.accounts.update([&](Directory& directory) { secret = add_credential(directory, token); });
  Json json = token_json(token);
  json["secret"] = secret;
  return json_response(json);
}

Response revoke_token(Call& call) {
  const std::string& id = call.path.at("token");
  call.service.accounts.update([&](Directory& directory) {
    const auto is_meant = [&](const Credential& token) { return token.id == id && may_see(call, token); };
    if (std::erase_if(directory.credentials, is_meant) == 0) not_found(id, "token of yours");
  });
  return {};
}

Response list_users(Call& call) {
  Json users = Json::array();
  for (const User& user : call.directory->users) users.push_back(user_json(user));
  return json_response(users);
}

Response create_user(Call& call) {
  const User user = new_user(call.body, call.body.value("admin", false));
  call.service.accounts.update([&](Directory& directory) { add_user(directory, user); });
  return json_response(user_json(user));
}

Response change_user(Call& call) {
  const std::string hash = call.body.contains("password") ? hash_password(call.body["password"]) : "";
  Json json;
  call.service.accounts.update([&](Directory& directory) {
    User& user = user_named(directory, call.path.at("user"));
    user.is_admin = call.body.value("admin", user.is_admin);
    require_an_admin(directory);
    json = user_json(user);
    if (hash.empty()) return;
    user.password_hash = hash;
    call.service.throttle.note_success(user.name, "");
    std::erase_if(directory.credentials, [&](const Credential& one) {
      return one.user == user.name && one.id != call.credential->id;
    });
  });
  return json_response(json);
}

Response delete_user(Call& call) {
  const std::string& name = call.path.at("user");
  call.service.accounts.update([&](Directory& directory) {
    if (std::erase_if(directory.users, [&](const User& user) { return user.name == name; }) == 0)
      not_found(name, "user");
    require_an_admin(directory);
    std::erase_if(directory.credentials, [&](const Credential& one) { return one.user == name; });
    for (ProjectEntry& project : directory.projects) project.members.erase(name);
  });
  return {};
}

}  // namespace

Handlers accounts_routes() {
  return {{"setUp", {set_up}},
          {"signIn", {sign_in}},
          {"getSession", {[](Call& call) { return json_response(user_json(*call.user)); }}},
          {"signOut", {sign_out}},
          {"changePassword", {change_password}},
          {"listTokens", {list_tokens}},
          {"createToken", {create_token}},
          {"revokeToken", {revoke_token}},
          {"listUsers", {list_users}},
          {"createUser", {create_user}},
          {"changeUser", {change_user}},
          {"deleteUser", {delete_user}}};
}

}  // namespace frazil::server
