#include "wall/plan/environment.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/proc_reading.hpp"
#include "base/secret_names.hpp"
#include "policy/settings.hpp"
#include "wall/plan/cache_settings.hpp"

namespace blastwall {
namespace {

/// Whoever has it can lift their own caps and approve their own calls, so not even a grant passes it.
constexpr std::string_view kDatabaseVariable = "BLASTWALL_DATABASE_URL";
constexpr std::string_view kKeptVariables =
    "PATH SHELL TERM COLORTERM COLUMNS LINES LANG LANGUAGE LC_* TZ NO_COLOR FORCE_COLOR CI";

/// These name no path or locale of the host.
constexpr std::string_view kKeptAnywhere =
    "TERM COLORTERM COLUMNS LINES TZ NO_COLOR FORCE_COLOR CI PYTHONUNBUFFERED";

/// These choose and configure a toolchain.
constexpr std::string_view kKeptForCoding =
    "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH "
    "SOURCE_DATE_EPOCH "
    "VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYENV_ROOT PYENV_VERSION PYTHONPATH PYTHONUNBUFFERED "
    "PYTHONDONTWRITEBYTECODE PYTHONIOENCODING NODE_ENV NODE_PATH NVM_DIR NVM_BIN VOLTA_HOME CARGO_HOME "
    "RUSTUP_HOME RUSTUP_TOOLCHAIN RUST_BACKTRACE GOROOT GOPATH GOFLAGS GOTOOLCHAIN JAVA_HOME RBENV_ROOT "
    "GEM_HOME GEM_PATH ASDF_DIR ASDF_DATA_DIR EDITOR VISUAL PAGER GIT_EDITOR GIT_PAGER GIT_AUTHOR_* "
    "GIT_COMMITTER_* GIT_INDEX_FILE EMAIL MAKEFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH "
    "CMAKE_BUILD_TYPE CMAKE_GENERATOR CMAKE_BUILD_PARALLEL_LEVEL NODE_OPTIONS RUSTFLAGS RUST_LOG "
    "CARGO_TARGET_DIR "
    "CARGO_BUILD_JOBS CGO_ENABLED GOOS GOARCH GOMODCACHE PYTHONHASHSEED PYTHONWARNINGS PYTHONUTF8 "
    "PYTEST_ADDOPTS "
    "PERL5LIB RUBYOPT OMP_NUM_THREADS";

/// The fields of the line with this id in /etc/passwd or /etc/group, or none.
Strings local_entry(const std::string& file, unsigned id) {
  const std::string text = read_file(file, std::size_t{256} << 10).value_or("");
  const std::string number = std::to_string(id);
  for (const std::string_view line : split(text, '\n')) {
    if (line.find(":" + number + ":") == std::string_view::npos ||
        contains(std::string_view{"#+- \t:"}, line[0]))
      continue;
    Strings fields(1);
    for (const char letter : line) {
      if (letter == ':') fields.emplace_back();
      if (letter != ':') fields.back() += letter;
    }
    if (fields.size() > 3 && fields[2] == number) return fields;
  }
  return {};
}

}  // namespace

Account current_account() {
  // The name service takes as long as judging a call, so it is asked only for what the local files lack.
  Account account{.user = "user", .group = "user"};
  std::array<char, 8192> buffer;
  passwd user{};
  passwd* found_user = nullptr;
  if (const Strings fields = local_entry("/etc/passwd", geteuid()); fields.size() > 4) {
    account = {fields[0], fields[0], fields[4]};
  } else if (getpwuid_r(geteuid(), &user, buffer.data(), buffer.size(), &found_user) == 0 &&
             found_user != nullptr) {
    account = {user.pw_name, user.pw_name, user.pw_gecos};
  }
  group its_group{};
  group* found_group = nullptr;
  if (const Strings fields = local_entry("/etc/group", getegid()); !fields.empty()) {
    account.group = fields[0];
  } else if (getgrgid_r(getegid(), &its_group, buffer.data(), buffer.size(), &found_group) == 0 &&
             found_group != nullptr) {
    account.group = its_group.gr_name;
  }
  return account;
}

Strings sandbox_environment(const Policy& policy, const Account& account, const std::string& cwd) {
  const std::string named_cwd = variable("PWD");
  const bool is_aliased = std::ranges::any_of(
      policy.aliases, [&](const auto& alias) { return is_within(named_cwd, alias.first); });
  std::map<std::string_view, std::string> variables{
      {"BLASTWALL_INSIDE", "1"},
      {"HOME", policy.home},
      {"USER", account.user},
      {"LOGNAME", account.user},
      {"PATH", "/usr/local/bin:/usr/bin:/bin"},
      {"PWD", is_aliased && resolve_path(named_cwd) == cwd ? named_cwd : cwd},
  };
  std::vector<std::string_view> kept = split(kKeptVariables, ' ');
  if (!policy.is_strict()) std::ranges::copy(split(kKeptForCoding, ' '), std::back_inserter(kept));
  for (const auto& [name, value, entry] : own_variables()) {
    if (name == kDatabaseVariable) continue;
    if (contains(policy.passed_variables, name) || (matches_any(kept, name) && !is_secret_name(name)))
      variables[name] = value;
  }
  // Chromium's own sandbox needs namespaces, which the wall forbids. The lesser wall has no /dev/shm in which
  // it could open a file again.
  if (!policy.is_strict()) variables.emplace("CHROME_EXTRA_FLAGS", "--no-sandbox --disable-dev-shm-usage");
  const wall::Variables for_caches = wall::cache_variables(policy);
  for (const auto& [name, value] : for_caches) {
    if (!contains(policy.passed_variables, name) || !variables.contains(name)) variables[name] = value;
  }
  Strings environment;
  for (const auto& [name, value] : variables) environment.push_back(concat(name, "=", value));
  return environment;
}

Strings portable_environment(const Policy& policy) {
  const std::vector<std::string_view> kept = split(kKeptAnywhere, ' ');
  Strings environment{"BLASTWALL_INSIDE=1"};
  for (const auto& [name, value, entry] : own_variables()) {
    if (name == kDatabaseVariable) continue;
    if (contains(policy.passed_variables, name) || matches_any(kept, name)) environment.emplace_back(entry);
  }
  return environment;
}

mode_t current_umask() {
  constexpr std::string_view kLabel = "\nUmask:\t";
  std::array<char, 256> buffer;
  const std::string_view status = read_at(Fd{}, "/proc/self/status", buffer);
  mode_t mask = S_IWGRP | S_IWOTH;
  if (const std::size_t at = status.find(kLabel); at != std::string_view::npos)
    std::from_chars(status.data() + at + kLabel.size(), status.data() + status.size(), mask, 8);
  return mask;
}

}  // namespace blastwall
