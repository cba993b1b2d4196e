#include <array>

#include "inspect/code/functions/functions.hpp"
#include "inspect/javascript/reader.hpp"

namespace blastwall::code::javascript {
namespace {

namespace f = functions;

constexpr std::string_view kFs = "fs fs-extra graceful-fs Deno";

// The first row that matches counts. The name `()` is a call of the module or the object itself.
constexpr auto kFunctions = std::to_array<Entry>({
    // Globals and reflection.
    {"global process Module module", "require getBuiltinModule _load", "of=0", f::import_module},
    {"module", "createRequire", "is_global=require"},
    {"global vm", "eval runIn*Context Script compileFunction", "of=0", f::run_code},
    {"global", "Function", "of=0*", f::run_code},
    {"Reflect", "get", "of=0 key=1", f::get_attribute},
    {"Reflect", "apply", "whole function=0 with=2", f::call_through},
    {"Reflect", "construct", "whole function=0 with=1", f::call_through},
    {"util Object Promise global", "promisify freeze resolve all structuredClone", "whole returns=0"},
    {"Object", "keys values entries", "whole of=0", f::view},
    {"Object", "assign", "whole into=0 with=1*", f::extend},
    {"Object", "fromEntries", "whole of=0", f::to_dict},
    {"Array global", "from Set", "whole of=0", f::to_list},
    {"console JSON util", "log info warn error debug dir table stringify inspect format", "whole shows=0*"},

    // Text.
    {"String", "raw", "whole", f::fill_template},
    {"String", "fromCharCode fromCodePoint", "of=0*", f::from_codes},
    {"global", "String", "of=0", f::to_text},
    {"global", "parseInt Number", "of=0 base=1", f::to_number},
    {"global", "RegExp", "makes=regex from=0"},
    {"global", "atob", "of=0 as=base64", f::decode},
    {"global", "decodeURI decodeURIComponent unescape", "of=0 as=percent", f::decode},
    {"Buffer buffer.Buffer global", "from Buffer", "of=0 encoding=1", f::decode},

    // The environment.
    {"Deno.env", "get", "whole of=self key=0", f::get_variable},
    {"Deno.env", "set", "whole", f::set_variable},
    {"Deno.env", "toObject", "", f::environment},
    {"dotenv", "config", "read=path"},
    {"process", "loadEnvFile", "read=0"},

    // Paths.
    {"path", "join normalize", "keep_root", f::join_paths},
    {"path", "resolve", "", f::absolute},
    {"path", "dirname", "", f::parent},
    {"path", "basename", "", f::base_name},
    {"url", "fileURLToPath pathToFileURL", "returns=0"},
    {"os", "homedir", "", f::home},
    {"os", "userInfo", "makes=user"},
    {"os", "tmpdir", "is_text=/tmp"},
    {"process Deno", "cwd", "", f::working_folder},
    {"process Deno zx shelljs", "chdir cd", "", f::change_folder},

    // Files.
    {kFs, "readFile* readTextFile* readJson* readJSON* createReadStream openAsBlob", "read=0"},
    {kFs, "writeFile* writeTextFile* appendFile* outputFile* writeJson* writeJSON* outputJson*",
     "write=0 shows=1"},
    {kFs, "createWriteStream create createSync mkdir* mkdtemp* ensure* truncate* chown* lchown* utime*",
     "write=0"},
    {kFs, "open openSync", "path=0 mode=1", f::open_file},
    {kFs, "rm rmSync rmdir* unlink*", "remove=0"},
    {"Deno", "remove*", "remove=0"},
    {"fs-extra rimraf del", "remove* emptyDir* rimraf* sync delete* ()", "remove_all=0"},
    {kFs, "rename* move*", "remove_all=0 write=1"},
    {kFs, "copyFile* link*", "read=0 write=1"},
    {kFs, "cp cpSync copy copySync", "read_all=0 write=1"},
    {kFs, "symlink*", "write=1"},
    {kFs, "chmod* lchmod*", "write=0 mode=1", f::change_mode},
    {kFs, "exists* pathExists* stat* lstat* access* readdir* readDir* opendir* readlink* watch*", "look=0"},
    {kFs, "realpath*", "look=0 returns=0"},
    {"fs glob fast-glob globby", "glob globSync globby* sync ()", "in=cwd pattern=0", f::glob},
    {"Bun", "file", "makes=path_object from=0"},
    {"Bun", "write", "write=0 shows=1"},
    {"path_object", "text json bytes arrayBuffer stream", "read=self"},
    {"path_object", "write writer", "write=self"},
    {"path_object", "delete unlink", "remove=self"},

    // Processes.
    {"child_process shelljs", "exec execSync", "command=0", f::run_shell},
    {"child_process node-pty cross-spawn", "spawn spawnSync execFile execFileSync sync ()",
     "program=0 args=1", f::run_program},
    {"execa", "execaCommand* command commandSync", "command=0", f::run_shell},
    {"execa", "execa execaSync sync $ ()", "program=0 args=1", f::run_program},
    {"global zx bun Bun", "$", "", f::run_template},
    {"Bun bun Deno", "spawn spawnSync run", "program=cmd|0", f::run_program},
    {"Deno", "Command", "program=0 args=args", f::run_program},
    {"process", "kill", "", f::signal_process},
    {"stream", "pipeline", "", f::pipe_socket},

    // The network.
    {"global url", "URL", "of=0 base=1", f::make_url},
    {"global", "Request", "of=0 body=body", f::make_url},
    {"axios got ky", "create extend", "makes=http_client base=baseURL|prefixUrl", f::make_client},
    {"axios needle http_client", "post put patch postForm", "url=0 body=1", f::request},
    {"axios got ky needle superagent request http_client",
     "get head options delete post put patch request stream ()",
     "makes=connection_object url=0 body=data|body|json|form", f::request},
    {"global undici node-fetch cross-fetch isomorphic-fetch", "fetch request ()", "url=0 body=body",
     f::request},
    {"navigator", "sendBeacon", "url=0 body=1", f::request},
    {"http https http2", "get request connect", "makes=connection_object url=0", f::request},
    {"global ws socket.io-client", "WebSocket EventSource io ()", "makes=socket_object url=0", f::request},
    {"global", "XMLHttpRequest", "makes=connection_object"},
    {"connection_object", "open", "url=1", f::request},
    {"nodemailer", "createTransport", "makes=connection_object host=host port=port", f::dial},
    {"ssh2 basic-ftp", "Client", "makes=connection_object"},
    {"connection_object", "connect access", "host=host port=port", f::dial},
    {"connection_object", "on set", "returns=self"},
    {"net tls dgram", "Socket TLSSocket createSocket", "", f::make_socket},
    {"net tls Deno Bun socket_object", "connect createConnection connectTls",
     "raw host=host|hostname|1 port=port|0", f::dial},
    {"net tls", "createServer Server", "", f::listen},
    {"socket_object", "send", "body=0", f::send_datagram},

    // Databases and clouds.
    {"sqlite3", "verbose", "is_module=sqlite3"},
    {"sqlite3 sqlite better-sqlite3 bun:sqlite", "Database DatabaseSync open ()", "file=filename|0",
     f::open_database},
    {"pg postgres mysql mysql2 mariadb mssql",
     "Client Pool createConnection createPool connect ConnectionPool Request ()", "", f::open_database},
    {"knex sequelize", "knex Sequelize ()", "address=client|dialect|0", f::open_database},
    {"drizzle-orm @vercel/postgres bun Bun global", "sql", "of=0", f::run_sql},
    {"aws-sdk aws-sdk/clients/* @aws-sdk/client-*", "*", "", f::use_aws_export},
    {"googleapis.google @googleapis/iam", "iam", "as=iam", f::make_cloud_client},
    {"googleapis.google", "cloudresourcemanager", "as=cloudresourcemanager", f::make_cloud_client},
    {"@azure/arm-authorization @google-cloud/iam*", "*Client", "as=iam", f::make_cloud_client},

    // Libraries whose objects' methods yield Calls.
    {"redis ioredis mongodb mongoose redis.* ioredis.* mongodb.* mongoose.*", "*", "", f::follow_result},
});

constexpr auto kProperties = std::to_array<Entry>({
    {"global", "globalThis global window", "is_global=globalThis"},
    {"global", "AWS", "is_module=aws-sdk"},
    {"global", "execSync execFileSync spawnSync", "from=child_process", f::import_member},
    {"global", "readFileSync writeFileSync appendFileSync rmSync unlinkSync", "from=fs", f::import_member},
    {"globalThis", "*", "", f::global_property},
    {"process Bun import.meta", "env", "", f::environment},
    {"process", "execPath", "is_text=node"},
    {"process", "mainModule", "calls=process.mainModule is_global=module"},
    {"require", "main", "is_global=module"},
    {"path", "sep", "is_text=/"},
    {"fs fs-extra graceful-fs path stream", "promises posix", "returns=self"},
    {"zx", "fs os path", "", f::import_property},
    {"fs.constants", "O_WRONLY", "is_number=1"},
    {"fs.constants", "O_RDWR", "is_number=2"},
    {"user", "homedir", "", f::home},
    {"url_object", "href origin", "of=self", f::to_text},
    {"url_object", "hostname host pathname", "", f::url_part},
    {"?", "constructor", "", f::constructor_property},
    {"*", "default", "returns=self"},
});

constexpr Library kLibrary{
    .language = Language::javascript,
    .functions = kFunctions,
    .properties = kProperties,
    .globals =
        "require module eval Function process Deno Bun Reflect Object Array Set Promise JSON console String "
        "Number "
        "RegExp Buffer atob parseInt decodeURI decodeURIComponent unescape structuredClone fetch URL Request "
        "WebSocket "
        "EventSource XMLHttpRequest navigator $ sql",
    .notable = "eval Function process.* Deno.* Bun.*",
    .modules = "fs child_process os path http https net tls dgram vm util axios process globalThis",
    .reflection = "",
};

}  // namespace

const Library& library() { return kLibrary; }

}  // namespace blastwall::code::javascript
