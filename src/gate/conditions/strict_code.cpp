// What a code tool's own code may not do in the strict tiers, whatever it would do with it.

#include "gate/conditions.hpp"
#include "inspect/names.hpp"

namespace blastwall::condition {
namespace {

// After each group of well-known names come the other modules that give the same powers.
constexpr std::string_view kPythonModules =
    "os sys subprocess pty importlib posix nt _posixsubprocess imp runpy ctypes _ctypes";
constexpr std::string_view kNodeModules = "child_process vm";

// Many harmless modules hold a forbidden one, as `random._os` shows.
constexpr std::string_view kBorrowedModules = "*.os.* *._os.* *.sys.* *._sys.* *.subprocess.*";

constexpr std::string_view kReflection =
    "globals __builtins__ __subclasses__ __globals__ __code__ __closure__ __loader__ __getattribute__ "
    "f_globals f_builtins f_back gi_frame tb_frame cr_frame process.binding process._linkedBinding "
    "process.dlopen "
    "process.mainModule*";

/// `builtins.eval` and `globalThis.eval` are `eval`.
std::string_view bare_name(const Calls& calls) {
  const std::string_view name = calls.name;
  const std::size_t dot = name.find('.');
  const bool is_global = is_listed(name.substr(0, dot), "builtins __builtins__ globalThis global window");
  return is_global && dot != std::string_view::npos ? name.substr(dot + 1) : name;
}

bool uses(const Calls& calls, const Scene& scene, std::string_view names) {
  return scene.is_strict_code(calls.place) && is_listed(bare_name(calls), names);
}

}  // namespace

bool imports_forbidden_module(const Imports& imports, const Scene& scene) {
  const std::string_view module = imports.module;
  return scene.is_strict_code(imports.place) &&
         is_listed(module.substr(0, module.find('.')), scene.is_python ? kPythonModules : kNodeModules);
}

bool loads_module_by_name(const Calls& calls, const Scene& scene) {
  return uses(calls, scene, "__import__ importlib.* import") ||
         (scene.is_python && uses(calls, scene, kBorrowedModules));
}

bool evaluates_text(const Calls& calls, const Scene& scene) {
  return uses(calls, scene, "eval exec Function");
}

bool opens_file(const Calls& calls, const Scene& scene) {
  return uses(calls, scene, "open io.open io.FileIO codecs.open");
}

bool reflects(const Calls& calls, const Scene& scene) {
  // On an ordinary object, these are ordinary Python.
  return uses(calls, scene, kReflection) ||
         (!calls.subject.empty() && uses(calls, scene, "getattr setattr delattr vars"));
}

bool makes_socket(const Calls& calls, const Scene& scene) {
  return uses(calls, scene,
              "socket.socket socket.create_connection socket.create_server _socket.socket net.Socket "
              "net.connect net.createConnection dgram.createSocket");
}

}  // namespace blastwall::condition
