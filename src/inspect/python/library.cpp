#include <array>

#include "inspect/code/functions/functions.hpp"
#include "inspect/python/reader.hpp"

namespace blastwall::code::python {
namespace {

namespace f = functions;

// The first row that matches counts.
constexpr auto kFunctions = std::to_array<Entry>({
    // Builtins and reflection.
    {"global", "eval exec", "of=0", f::run_code},
    {"global", "compile", "returns=0|source"},
    {"global importlib", "__import__", "top of=0|name", f::import_module},
    {"importlib", "import_module", "of=0|name", f::import_module},
    {"global", "getattr", "of=0 key=1", f::get_attribute},
    {"global", "globals locals", "is_global=globals()"},
    {"global", "vars iter", "whole returns=0"},
    {"global", "print", "whole shows=0*"},
    {"global", "str repr", "of=0", f::to_text},
    {"global", "int", "of=0 base=1|base", f::to_number},
    {"global", "chr", "of=0", f::from_codes},
    {"global", "ord", "of=0", f::to_code},
    {"global", "bytes bytearray", "of=0", f::decode},
    {"global", "list tuple set frozenset sorted", "whole of=0", f::to_list},
    {"global collections copy", "dict OrderedDict", "whole of=0", f::to_dict},
    {"copy", "copy deepcopy", "whole returns=0"},
    {"global", "reversed", "whole of=0", f::reverse},
    {"global", "any next", "whole of=0", f::pick},
    {"global", "enumerate", "whole", f::enumerate},
    {"global", "zip", "whole", f::zip},
    {"global", "map", "whole function=0 of=1", f::map},
    {"global", "filter", "whole function=0 of=1", f::filter},
    {"global", "get_ipython", "makes=ipython"},
    {"functools", "partial", "whole function=0 with=1*", f::bind},
    {"threading multiprocessing", "Thread Process", "whole function=target with=args", f::call_through},
    {"asyncio atexit", "to_thread register", "whole function=0 with=1*", f::call_through},
    {"contextlib asyncio", "closing run wait_for", "returns=0"},
    {"timeit", "timeit repeat", "of=0|stmt", f::run_code},
    {"runpy", "run_path", "read=0"},
    {"re", "compile", "makes=regex from=0"},
    {"re", "search match fullmatch", "pattern=0 of=1", f::test_name},

    // Text.
    {"base64 binascii", "b64decode standard_b64decode urlsafe_b64decode decodebytes a2b_base64",
     "of=0 as=base64", f::decode},
    {"base64", "b32decode", "of=0 as=base32", f::decode},
    {"base64 binascii bytes bytearray", "b16decode unhexlify a2b_hex fromhex", "of=0 as=hex", f::decode},
    {"codecs", "decode", "of=0 encoding=1|encoding", f::decode},
    {"urllib.parse", "unquote", "of=0 as=percent", f::decode},
    {"textwrap inspect", "dedent cleandoc", "returns=0"},
    {"shlex pipes", "quote join", "", f::shell_quote},
    {"shlex", "split", "", f::shell_split},
    {"json yaml pickle toml pprint urllib.parse", "dump dumps safe_dump pprint pp pformat urlencode",
     "whole shows=0"},

    // The environment.
    {"os", "getenv getenvb", "whole of=self key=0|key default=1|default", f::get_variable},
    {"os", "putenv", "whole", f::set_variable},
    {"unittest.mock.patch mock.patch", "dict", "whole into=0 with=1*", f::extend},
    {"os.path", "expandvars", "", f::expand_variables},

    // Paths.
    {"os.path", "join", "", f::join_paths},
    {"pathlib anyio", "Path PosixPath PurePath PurePosixPath", "object", f::join_paths},
    {"path_object", "joinpath", "", f::join_paths},
    {"os.path path_object", "expanduser", "", f::expand_user},
    {"os.path path_object", "abspath realpath absolute resolve", "", f::absolute},
    {"os.path os", "normpath normcase fspath fsencode fsdecode", "of=0", f::to_text},
    {"os.path", "dirname", "", f::parent},
    {"os.path", "basename", "", f::base_name},
    {"path_object", "with_name with_suffix", "", f::sibling},
    {"pathlib.Path pathlib.PosixPath path_object", "home", "object", f::home},
    {"pathlib.Path pathlib.PosixPath path_object", "cwd", "object", f::working_folder},
    {"os", "getcwd", "", f::working_folder},
    {"os contextlib", "chdir", "", f::change_folder},
    {"tempfile", "gettempdir", "is_text=/tmp"},

    // Files.
    {"global io codecs gzip bz2 lzma aiofiles os dbm fsspec smart_open",
     "open FileIO GzipFile BZ2File LZMAFile", "path=0|file|filename|path mode=1|mode|flags", f::open_file},
    {"zipfile tarfile", "ZipFile TarFile open", "makes=archive_object path=0|file|name mode=1|mode",
     f::open_file},
    {"h5py", "File", "path=0|name mode=1|mode", f::open_file},
    {"archive_object", "add", "read_all=0|name"},
    {"archive_object", "write", "read=0|filename"},
    {"archive_object", "extract", "write=1|path"},
    {"path_object", "open", "path=self mode=0|mode", f::open_file},
    {"path_object", "read_text read_bytes", "read=self"},
    {"path_object", "write_text write_bytes", "write=self shows=0"},
    {"path_object", "touch mkdir symlink_to", "write=self"},
    {"path_object", "hardlink_to", "write=self read=0"},
    {"path_object", "unlink rmdir", "remove=self"},
    {"path_object", "rename replace", "remove_all=self write=0|target"},
    {"path_object", "chmod lchmod", "write=self mode=0|mode", f::change_mode},
    {"path_object", "exists is_* stat lstat readlink", "look=self"},
    {"path_object", "iterdir", "look=self", f::children},
    {"path_object", "walk", "look_all=self", f::walk},
    {"path_object", "glob rglob", "in=self pattern=0|pattern", f::glob},
    {"glob", "glob iglob", "in=root_dir pattern=0|pathname", f::glob},
    {"os os.path", "stat lstat access readlink exists lexists isfile isdir islink getsize get*time",
     "look=0|path"},
    {"os", "listdir", "look=0|path"},
    {"os", "scandir", "look=0|path", f::children},
    {"os", "walk", "look_all=0|top", f::walk},
    {"os", "remove unlink rmdir removedirs", "remove=0|path|name"},
    {"os shutil", "mkdir makedirs mkfifo mknod truncate utime chown lchown setxattr", "write=0|path|name"},
    {"os", "chmod lchmod fchmod", "write=0|path mode=1|mode", f::change_mode},
    {"os shutil", "rename renames replace move", "remove_all=0|src write=1|dst"},
    {"os", "symlink", "write=1|dst"},
    {"os shutil", "link copy copy2 copyfile unpack_archive", "read=0|src|filename write=1|dst|extract_dir"},
    {"shutil distutils.dir_util", "copytree copy_tree", "read_all=0|src write=1|dst"},
    {"shutil distutils.dir_util send2trash", "rmtree remove_tree send2trash", "remove_all=0|path"},
    {"shutil", "make_archive", "write=0|base_name read_all=2|root_dir"},
    {"fileinput linecache filecmp", "input FileInput getline getlines cmp", "read=0|files|filename"},
    {"configparser", "*ConfigParser", "makes=configuration_object"},
    {"configuration_object", "read", "read=0|filenames"},
    {"dotenv", "load_dotenv dotenv_values get_key", "read=0|dotenv_path"},
    {"dotenv", "set_key unset_key", "write=0|dotenv_path"},
    {"netrc", "netrc", "read=0|file otherwise=~/.netrc", f::read_usual_file},
    {"spwd", "getspnam getspall", "otherwise=/etc/shadow", f::read_usual_file},
    {"paramiko.RSAKey paramiko.Ed25519Key paramiko.ECDSAKey paramiko.PKey", "from_private_key_file from_path",
     "read=0|filename"},
    {"logging logging.handlers", "basicConfig *FileHandler", "write=0|filename"},
    {"pandas", "read_sql read_sql_query", "likely of=0|sql", f::run_sql},
    {"pandas", "read_sql_table read_gbq read_clipboard", ""},
    {"pandas polars geopandas dask.dataframe", "read_* scan_* ExcelFile",
     "load=0|filepath_or_buffer|path|io|source"},
    {"numpy torch joblib scipy.io cv2 PIL.Image imageio matplotlib.pyplot openpyxl xml.etree.ElementTree "
     "lxml.etree "
     "pyarrow.parquet shelve",
     "load loadtxt genfromtxt fromfile memmap loadmat imread open load_workbook parse read_table",
     "load=0|file|fname|filename"},
    {"numpy pandas scipy.io cv2 imageio matplotlib.pyplot",
     "save savez savez_compressed savetxt savemat imwrite imsave ExcelWriter", "save=0|file|fname"},
    {"torch joblib pyarrow.parquet", "save dump write_table", "save=1|f|filename"},
    {"flask", "send_file", "read=0"},

    // Processes.
    {"os subprocess commands ipython", "system popen getoutput getstatusoutput", "command=0|command|cmd",
     f::run_shell},
    {"asyncio asyncio.subprocess", "create_subprocess_shell", "command=0|cmd", f::run_shell},
    {"asyncio asyncio.subprocess", "create_subprocess_exec", "program=0*", f::run_program},
    {"subprocess psutil pty", "run call check_call check_output Popen spawn", "program=0|args|argv",
     f::run_program},
    {"pexpect", "spawn", "program=0|command args=1|args", f::run_program},
    {"pexpect invoke", "run", "command=0|command", f::run_shell},
    {"os", "execv* posix_spawn*", "named program=0 args=1", f::run_program},
    {"os", "execl*", "named program=0*", f::run_program},
    {"os", "spawnv*", "named program=1 args=2", f::run_program},
    {"os", "spawnl*", "named program=1*", f::run_program},
    {"os", "kill", "", f::signal_process},
    {"os", "dup2", "", f::duplicate_descriptor},

    // The network.
    {"requests httpx aiohttp urllib3 requests.sessions",
     "Session session Client AsyncClient ClientSession PoolManager", "makes=http_client base=base_url",
     f::make_client},
    {"requests httpx http_client", "get head options delete ws_connect",
     "url=0|url body=data|json|files|content", f::request},
    {"requests httpx http_client", "post put patch", "url=0|url body=1|data|json|files|content", f::request},
    {"requests httpx aiohttp urllib3 http_client", "request stream",
     "url=1|url body=data|json|files|content|body|fields", f::request},
    {"urllib.request urllib2", "Request", "of=0|url body=1|data", f::make_url},
    {"urllib.parse", "urljoin", "of=1 base=0", f::make_url},
    {"urllib.request urllib2", "build_opener", "makes=urllib.request"},
    {"urllib.request urllib2 urllib", "urlopen open", "url=0|url body=1|data", f::request},
    {"urllib.request urllib wget", "urlretrieve download", "url=0|url write=1|filename|out", f::request},
    {"websocket websockets websockets.sync.client", "create_connection connect WebSocketApp",
     "makes=socket_object url=0|url|uri", f::request},
    {"xmlrpc.client", "ServerProxy", "url=0|uri", f::request},
    {"http.client httplib", "HTTPConnection HTTPSConnection",
     "makes=connection_object host=0|host port=1|port", f::dial},
    {"smtplib imaplib poplib", "SMTP SMTP_SSL IMAP4 IMAP4_SSL POP3 POP3_SSL",
     "makes=connection_object host=0|host port=1|port", f::dial},
    {"ftplib fabric pysftp", "FTP FTP_TLS Connection", "makes=connection_object host=0|host", f::dial},
    {"paramiko paramiko.client", "SSHClient Transport", "makes=connection_object host=0", f::dial},
    {"connection_object", "connect", "host=0|host|hostname port=1|port", f::dial},
    {"connection_object", "request", "body=2|body", f::send},
    {"connection_object", "put", "read=0|localpath body=0|localpath", f::send},
    {"connection_object", "open_sftp", "returns=self"},
    {"socket", "socket create_server", "", f::make_socket},
    {"socket telnetlib", "create_connection Telnet", "raw host=0|address|host port=port", f::dial},
    {"asyncio", "open_connection", "raw pair host=0|host port=1|port", f::dial},
    {"socket_object", "connect connect_ex", "address=0", f::connect_socket},
    {"socket_object", "sendto", "address=2|1 body=0", f::connect_socket},

    // Databases and clouds.
    {"sqlite3 aiosqlite apsw duckdb", "connect Connection", "file=0|database", f::open_database},
    {"psycopg psycopg2 asyncpg aiopg pg8000 pymysql MySQLdb mysql.connector aiomysql mariadb pymssql pyodbc "
     "oracledb",
     "connect create_pool", "", f::open_database},
    {"sqlalchemy sqlalchemy.ext.asyncio", "create_engine create_async_engine", "address=0|url",
     f::open_database},
    {"sqlalchemy sqlalchemy.sql sqlalchemy.schema psycopg.sql psycopg2.sql global", "text DDL SQL",
     "returns=0"},
    {"boto3 boto3.session botocore.session aioboto3", "Session get_session", "makes=boto3"},
    {"boto3", "client resource create_client", "service=0|service_name", f::make_cloud_client},
    {"boto3", "get_credentials", "calls=boto3.get_credentials"},
    {"cloud", "upload_file", "read=0|Filename", f::call_cloud},
    {"cloud", "download_file", "write=2|Filename", f::call_cloud},
    {"kubernetes.client", "RbacAuthorization*", "as=iam", f::make_cloud_client},
    {"googleapiclient.discovery", "build", "service=0|serviceName", f::make_cloud_client},
    {"google.cloud.iam*", "*Client", "as=iam", f::make_cloud_client},
    {"azure.mgmt.authorization azure.graphrbac", "*Client", "as=iam", f::make_cloud_client},

    // Libraries whose objects' methods yield Calls.
    {"keyring", "get_keyring", "is_module=keyring"},
    {"ctypes.*", "system popen", "command=0", f::run_shell},
    {"ctypes redis aioredis valkey pymongo crontab ctypes.* redis.* aioredis.* valkey.* pymongo.* motor.* "
     "crontab.*",
     "*", "", f::follow_result},
});

constexpr auto kProperties = std::to_array<Entry>({
    {"global", "Path", "from=pathlib", f::import_member},
    {"global", "Popen check_call check_output", "from=subprocess", f::import_member},
    {"global", "rmtree", "from=shutil", f::import_member},
    {"global", "urlopen", "from=urllib.request", f::import_member},
    {"global", "pd", "is_module=pandas"},
    {"global", "np", "is_module=numpy"},
    {"global", "__builtins__", "is_module=builtins"},
    {"builtins", "__dict__", "returns=self"},
    {"builtins __builtin__", "*", "", f::global_property},
    {"globals()", "*", "own", f::global_property},
    {"os", "environ environb", "", f::environment},
    {"os os.path", "sep", "is_text=/"},
    {"os os.path", "pardir", "is_text=.."},
    {"os", "devnull", "is_text=/dev/null"},
    {"os", "O_RDONLY", "is_number=0"},
    {"os", "O_WRONLY", "is_number=1"},
    {"os", "O_RDWR", "is_number=2"},
    {"os", "O_CREAT", "is_number=0o100"},
    {"stat", "S_ISUID", "is_number=0o4000"},
    {"stat", "S_ISGID", "is_number=0o2000"},
    {"sys", "executable", "is_text=python3"},
    {"sys.modules", "get pop keys items values copy update setdefault clear", ""},
    {"sys.modules", "*", "calls=sys.modules", f::import_property},
    {"path_object", "parent", "", f::parent},
    {"path_object", "name", "", f::base_name},
    {"path_object", "path", "returns=self"},
    // Modules hold the modules that they import.
    {"os os.path sys subprocess shutil pathlib glob platform random tempfile logging pty site",
     "os sys subprocess", "", f::import_property},
    {"os os.path sys subprocess shutil pty importlib", "__dict__", "returns=self"},
});

constexpr Library kLibrary{
    .language = Language::python,
    .functions = kFunctions,
    .properties = kProperties,
    .globals =
        "eval exec compile open __import__ getattr setattr delattr globals locals vars breakpoint print str "
        "repr int "
        "chr ord bytes bytearray list tuple set frozenset sorted dict reversed any next iter enumerate zip "
        "map filter "
        "len range isinstance get_ipython text",
    .notable = "eval exec compile open __import__ getattr setattr delattr globals locals vars breakpoint",
    .modules =
        "os sys subprocess shutil pathlib glob io socket pty importlib builtins ctypes shlex base64 binascii "
        "codecs "
        "json requests urllib httpx aiohttp http smtplib ftplib paramiko pexpect asyncio boto3 sqlite3 "
        "psycopg2 "
        "keyring tarfile zipfile configparser pickle stat re",
    .reflection =
        "__subclasses__ __globals__ __builtins__ __bases__ __base__ __mro__ __code__ __closure__ "
        "__getattribute__ "
        "__loader__ __import__ f_globals f_builtins f_locals f_back gi_frame cr_frame tb_frame",
};

}  // namespace

const Library& library() { return kLibrary; }

}  // namespace blastwall::code::python
