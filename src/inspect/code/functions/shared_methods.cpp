#include <array>

#include "inspect/code/functions/functions.hpp"

namespace blastwall::code {
namespace {

namespace f = functions;

// The role `whole` keeps a choice among the arguments from making a call for each alternative.
constexpr auto kMethods = std::to_array<Entry>({
    {"str", "encode decode toString valueOf normalize", "returns=self"},
    {"str", "replace replaceAll", "", f::replace},
    {"str list", "join", "", f::join},
    {"str", "split splitlines", "", f::split},
    {"str", "format", "", f::format},
    {"str", "lower upper casefold toLowerCase toUpperCase", "", f::change_case},
    {"str", "strip lstrip rstrip trim trimStart trimEnd", "", f::strip},
    {"str", "charCodeAt codePointAt", "of=self", f::to_code},
    {"str list", "slice substring", "", f::slice},
    {"str list", "concat", "", f::concatenate},
    {"str list", "at charAt", "of=self key=0", f::get},

    {"list", "append push add", "whole", f::append},
    {"list dict", "extend update", "whole into=self with=0*", f::extend},
    {"list", "insert unshift", "whole", f::insert},
    {"list", "copy sort toSorted flat values", "whole returns=self"},
    {"list", "reverse toReversed", "whole of=self", f::reverse},
    {"list", "pop shift", "whole of=self", f::pick},
    {"list", "map forEach flatMap", "whole of=self function=0", f::map},
    {"list", "filter find", "whole of=self function=0", f::filter},
    {"list", "some", "whole of=self function=0", f::some},
    {"list", "includes", "of=0 pattern=self", f::test_name},
    {"dict", "get __getitem__", "whole of=self key=0|key default=1|default", f::get},
    {"dict", "set setdefault __setitem__", "whole", f::set_variable},
    {"dict", "copy toObject", "whole of=self", f::to_dict},
    {"dict", "keys values items entries", "whole of=self", f::view},
    {"regex", "test search match fullmatch", "of=0 pattern=self", f::test_name},
    {"regex", "*", ""},
    {"bound", "()", "whole function=self with=0*", f::call_through},
    {"path_object url_object", "toString as_posix __str__ __fspath__", "of=self", f::to_text},

    {"process_object", "write end communicate send sendline", "", f::feed_process},
    {"connection_object socket_object",
     "write end send sendall sendfile sendmail send_message sendMail storbinary storlines emit", "body=0|msg",
     f::send},
    {"socket_object", "recv recv* read read* makefile fileno detach dup", "", f::receive},
    {"socket_object", "on once addListener addEventListener", "", f::listen},
    {"socket_object", "pipe", "", f::pipe_socket},
    {"socket_object", "accept", "", f::accept},
    {"socket_object", "listen setEncoding setNoDelay setKeepAlive", "returns=self"},
    {"socket_object", "*", ""},

    {"database",
     "cursor connect begin acquire raw_connection getConnection promise request execution_options",
     "returns=self"},
    {"database",
     "execute executemany executescript exec exec_driver_sql query run all get each prepare raw unsafe sql "
     "batch "
     "fetch fetchrow fetchval none one any many result scalar copy_expert ()",
     "likely of=0|sql|query|statement|operation", f::run_sql},
    {"cloud", "send promise execute close destroy get_waiter can_paginate then catch", ""},
    {"cloud", "*", "", f::call_cloud},

    // On any object: names that tell what they do, or calls whose arguments do.
    {"?",
     "execute executemany executescript execute_sql exec_driver_sql executeSql execSQL $executeRaw* "
     "$queryRaw* "
     "raw",
     "likely of=0|sql|query|statement|operation", f::run_sql},
    {"?", "query exec run prepare sql unsafe batch run_sql runSql fetchval fetchrow none", "of=0|sql|query",
     f::run_sql},
    {"?",
     "attach_*_policy put_user_policy put_role_policy put_group_policy create_access_key "
     "create_login_profile "
     "update_login_profile update_assume_role_policy create_policy_version set_iam_policy "
     "create_service_account_key "
     "attachUserPolicy attachRolePolicy attachGroupPolicy putUserPolicy putRolePolicy putGroupPolicy "
     "createAccessKey "
     "createLoginProfile updateLoginProfile updateAssumeRolePolicy createPolicyVersion setIamPolicy",
     "", f::call_cloud},
    {"?", "to_csv to_json to_excel to_parquet to_pickle to_feather to_hdf to_html to_markdown to_netcdf",
     "save=0|path|path_or_buf"},
    {"?", "savefig save save_pretrained tofile toFile write_csv write_parquet write_html write_image",
     "save=0|fname|fp"},
    {"?", "execSync", "command=0", f::run_shell},
    {"?", "setenv stubEnv", "whole", f::set_variable},
    {"?", "extractall", "write=0|path"},
    {"?", "write writelines write_text send info debug warning warn error critical log", "whole shows=0*"},
    {"?", "connect connect_ex", "address=0", f::connect_socket},
    {"?", "wrap_socket", "returns=0|sock"},
    {"?", "startswith endswith startsWith endsWith includes match", "of=self pattern=0", f::test_name},
    {"?", "then", "whole", f::then},
    {"?", "catch finally", "whole returns=self"},
    {"?", "call", "whole function=self with=1*", f::call_through},
    {"?", "apply", "whole function=self with=1", f::call_through},
    {"?", "__call__", "whole function=self with=0*", f::call_through},
    {"?", "bind", "whole function=self with=1*", f::bind},
    {"?", "submit", "whole function=0 with=1*", f::call_through},
    {"?", "__getattribute__ __getitem__", "of=self key=0", f::get_attribute},
});

}  // namespace

Table shared_methods() { return kMethods; }

}  // namespace blastwall::code
