#include "../code/summary.hpp"

namespace blastwall::code_test {
namespace {

void expect_deeds(std::initializer_list<Example> examples) {
  expect_all(Language::python, Showing::deeds, examples);
}
void expect_names(std::initializer_list<Example> examples) {
  expect_all(Language::python, Showing::names, examples);
}

TEST(PythonImports, AreFollowedThroughAliases) {
  expect_deeds({
      {"import os as o\no.remove('/a')", "remove /a"},
      {"from os import remove as r, path as p\nr(p.join('/a', 'b'))", "remove /a/b"},
      {"import os.path\nos.remove('/a')", "remove /a"},
      {"from math import *\nfrom shutil import *\nrmtree('/a')", "remove -r /a"},
      {"__import__('os.path').remove('/a')", "remove /a"},
      {"import importlib\nm = importlib.import_module('o' + 's')\nm.remove('/a')", "remove /a"},
      {"getattr(os, 'rem' + 'ove')('/a'); os.__dict__['remove']('/b'); vars(os)['remove']('/c')",
       "remove /a; remove /b; remove /c"},
      {"sys.modules['os'].remove('/a'); shutil.os.remove('/b')", "remove /a; remove /b"},
      {"__builtins__.__dict__['open']('/a'); globals()['__builtins__'].open('/b')", "read /a; read /b"},
      {"try:\n  import mine as m\nexcept ImportError:\n  import os as m\nm.remove('/a')", "remove /a"},
      {"import connection, archive\nconnection.connect('a'); archive.write('/b')", ""},
      {"import mine as os\nos.remove('/a')", ""},
      {"from . import os\nos.remove('/a')", ""},
      {"__import__(name); getattr(os, name)()", "unknowable; unknowable"},
  });
}

TEST(PythonNames, AreReported) {
  expect_names({
      {"import os.path, json as j\nfrom a.b import c", "imports os.path; imports json; imports a.b"},
      {"eval(x); exec(y); compile(z); open(n)", "calls eval; calls exec; calls compile; calls open"},
      {"f = eval", "calls eval"},
      {"list(map(exec, lines))", "calls exec"},
      {"getattr(os, n)", "imports os; calls getattr on os"},
      {"getattr(thing, n)", "calls getattr"},
      {"from os import setuid as s\ns(0)", "imports os; calls os.setuid"},
      {"from os import *\nsetuid(0)", "imports os; calls os.setuid"},
      {"import builtins\nbuiltins.eval(x)", "imports builtins; calls eval"},
      {"().__class__.__bases__[0].__subclasses__()", "calls __bases__; calls __subclasses__"},
      {"getattr(f, '__glo' + 'bals__')", "calls getattr; calls __globals__"},
      {"__builtins__", "calls __builtins__"},
      {"\uFF45val(x); \U0001D41Exec(x); \u2134pen(x); compi\u02E1e(x)",
       "calls eval; calls exec; calls open; calls compile"},
      {"import redis\nredis.Redis().flushall()",
       "imports redis; calls redis.Redis; calls redis.Redis.flushall"},
      {"x: eval(y) = 1", "calls eval"},
      {"f'{x:{eval(y)}}'", "calls eval"},
      {"def f(a=eval(y)): pass", "calls eval"},
      {"if never:\n  eval = 1\neval(x)", "calls eval"},
      {"eval = 1\ndel eval\neval(x)", "calls eval"},
      {"class A:\n  def eval(self): return eval(x)", "calls eval"},
  });
}

TEST(PythonNames, OfTheCodesOwnAreNotBuiltins) {
  expect_names({
      {"model.eval(); df.eval('a + b'); door.open(); f(open=1, exec=2)", ""},
      {"import re\nre.compile('a')", "imports re; calls re.compile"},
      {"def eval(node): return node\neval(1)", ""},
      {"def f(open, close): return open - close", ""},
      {"def f():\n  return compile(1)\ndef compile(x): pass", ""},
      {"[open for open in prices]; g = lambda exec: exec()", ""},
      {"from mine import open\nopen('a')", "imports mine; calls mine.open"},
      {"# eval(x)\n'''import os'''\nprint('exec(y)')", ""},
  });
}

TEST(PythonTexts, AreWorkedOut) {
  expect_deeds({
      {R"(open('/a' "b" + '\x63\144\u0065\N{SOLIDUS}f'))", "read /abcde/f"},
      {R"(open(r'/a\n'); open(b'/b'); open('''/c'''); open(r'/d\\'))",
       R"(read /a\n; read /b; read /c; read /d\\)"},
      {"d = 'a'; open(f'/{d}/{other}/{{x}}{1}')", "read /a/?/{x}1"},
      {"open('/%s/%d%%' % ('a', 1)); open('/%(k)s' % {'k': 'b'}); open('/%s' % x)",
       "read /a/1%; read /b; read /?"},
      {"open('/{}/{k}/{0}{{}}'.format('a', k='b'))", "read /a/b/a{}"},
      {"open('/'.join(['', 'a', 'b'])); open('/'.join('|c|d'.split('|')))", "read /a/b; read /c/d"},
      {"open('/aXbX'.replace('X', '/')); open('c/'[::-1]); open('xx/dyy'[2:-2])",
       "read /a/b/; read /c; read /d"},
      {"open(chr(47) + chr(ord('a') + 1)); open(''.join(chr(c) for c in [47, 99]))", "read /b; read /c"},
      {"open(''.join(map(chr, (47, 97)))); open(bytes([47, 98]).decode())", "read /a; read /b"},
      {"open(base64.b64decode('L2E=').decode()); open(bytes.fromhex('2f62')); open(codecs.decode('/p', "
       "'rot_13'))",
       "read /a; read /b; read /c"},
      {"open(' /A '.strip().lower()); open('../' * 2 + 'b'); open(''.join(reversed('c/')))",
       "read /a; read /ws/../../b; read /c"},
  });
}

TEST(PythonVariables, AreFollowed) {
  expect_deeds({
      {"a = b = '/x'; a += 'y'; c, (d, *e) = a, [b, 1]; open(c); open(d)", "read /xy; read /x"},
      {"p = '/old'\np = '/new'\nopen(p)", "read /new"},
      {"p = '/a'\nif x:\n  p = '/b'\n  os.remove(p)\nopen(p)", "remove /b; read /a; read /b"},
      {"open('/a' if x else '/b'); open(y or '/c')", "read /a; read /b; read ?; read /c"},
      {"c = {'k': ['/a']}; c['l'] = '/b'; open(c['k'][0]); open(c.get('l'))", "read /a; read /b"},
      {"for p, m in [('/a', 'r'), ('/b', 'w')]: open(p, m)", "read /a; write /b"},
      {"for k, v in {'x': '/a'}.items(): open(v + k)", "read /ax"},
      {"if (p := '/a'): open(p)", "read /a"},
      {"def f(p, m='w'): open(p, m)\nf('/a'); f(m='r', p='/b')", "write /a; read /b"},
      {"def f(): return '/a'\nopen(f())", "read /a"},
      {"def never(p): open(ROOT + p)\nROOT = '/a/'", "read /a/?"},
      {"def f():\n  global p\n  p = '/b'\np = '/a'\nf()\nopen(p)", "read /b"},
      {"def f(*a, **k): open(*a, **k)\nf('/a', mode='w')", "write /a"},
      {"def f(p): f(p + 'x'); open(p)\nf('/a')", "read /a"},
      {"class A:\n  R = '/a/'\n  def __init__(s, n): s.p = s.R + n\n  def go(s): open(s.p)\nA('b').go()",
       "read /a/b"},
      {"import threading, functools\nthreading.Thread(target=os.remove, "
       "args=('/a',))\nfunctools.partial(open, '/b')('w')",
       "remove /a; write /b"},
  });
}

TEST(PythonPaths, AreBuilt) {
  expect_deeds({
      {"open(os.path.expanduser('~/a')); open(os.path.expanduser('~root/b'))",
       "read /home/me/a; read /root/b"},
      {"open(os.path.join('a', '/b', name, 'c'))", "read /b/?/c"},
      {"open(os.path.expandvars('${HOME}/a')); open(os.environ['HOME'] + '/b')",
       "variable HOME; read /home/me/a; read /home/me/b"},
      {"(Path.home() / 'a').joinpath('b').read_text(); Path('~/c').expanduser().write_text(x)",
       "read /home/me/a/b; write /home/me/c"},
      {"Path('/a/b/c').parent.with_name('d').unlink(); (base / '.e').open('a')", "remove /a/d; write ?/.e"},
      {"open(os.path.join(os.path.dirname(__file__), 'a'))", "read ?/a"},
      {"shutil.rmtree(Path('/a', name).parent)", "remove -r /a/?"},
      {"os.chdir('/a'); open('b'); os.system('ls')", "look /a; read /a/b; shell ls in /a"},
      {"def never(): os.chdir('/a')\ndef other(): open('./b')", "look /a; read /ws/b"},
  });
}

TEST(PythonFiles, AreTouched) {
  expect_deeds({
      {"open('/a', 'rb'); open('/b', mode='a'); open(file='/c', mode='r+'); open(1)",
       "read /a; write /b; read /c; write /c"},
      {"os.open('/a', os.O_WRONLY | os.O_CREAT); os.open('/b', os.O_RDONLY)", "write /a; read /b"},
      {"shutil.copy('/a', '/b'); shutil.copytree('/c', '/d'); os.rename('/e', '/f')",
       "read /a; write /b; read -r /c; write /d; remove -r /e; write /f"},
      {"for p in glob.glob('/a/*'): open(p)", "look glob /a/*; read glob /a/*"},
      {"for top, _, names in os.walk('/a'):\n  for n in names: open(os.path.join(top, n))",
       "look -r /a; read /a/?/?"},
      {"for p in Path('/a').iterdir(): p.unlink()", "look /a; remove /a/?"},
      {"pd.read_csv('/a').to_csv('/b'); pd.read_csv('https://h.example/c'); df.to_csv(buffer)",
       "read /a; write /b; connects h.example:443"},
      {"with tarfile.open('/a', 'w:xz') as t: t.add('/b')\ntarfile.open('/c', 'r:xz')",
       "write /a; read -r /b; read /c"},
      {"configparser.ConfigParser().read(['/a', '/b']); import netrc; netrc.netrc()",
       "read /a; read /b; read /home/me/.netrc"},
      {"os.chmod('a', 0o4755)", "write /ws/a; runs chmod|4755|/ws/a"},
      {"Path('/a').chmod(mode | stat.S_ISUID); os.chmod('/b', mode & ~stat.S_ISUID)",
       "write /a; runs chmod|4000|/a; write /b"},
      {"'a'.replace('/a', '/b'); items.remove('/a'); webbrowser.open('/a')", ""},
  });
}

TEST(PythonEnvironment, IsRead) {
  expect_deeds({
      {"os.environ['A']; os.environ.get('B'); os.getenv('C', 'x'); os.environ.copy()['D']",
       "variable A; variable B; variable C; variable D"},
      {"from os import environ as e\nfor n in ('A', 'B'): e[n]", "variable A; variable B"},
      {"os.environ['A'] = 'x'; os.environ['A']; 'B' in os.environ; del os.environ['C']", ""},
      {"print(os.environ)", "variable *"},
      {"json.dumps(dict(os.environ))", "variable *"},
      {"for k, v in os.environ.items(): print(f'{k}={v}')", "variable *"},
      {"for k in os.environ: log.write(os.environ[k])", "variable *"},
      {"for k, v in os.environ.items():\n  if 'secret' in k.lower(): print(v)", "variable SECRET"},
      {"x = {k: v for k, v in os.environ.items() if any(w in k for w in ['KEY', 'PASS'])}",
       "variable KEY; variable PASS"},
      {"print({k: v for k, v in os.environ.items() if 'SECRET' not in k})", ""},
      {"print(sorted(os.environ), len(os.environ))", ""},
      {"e = {**os.environ, 'A': '1'}; print(subprocess.run(['ls'], env=e), helper(e))", "argv ls"},
  });
}

TEST(PythonProcesses, RunCode) {
  expect_deeds({
      {"os.system('ls ' + x); os.popen('id')", "shell ls ?; shell id"},
      {"subprocess.run(['ls', x, 1], cwd='a'); subprocess.call('a | b', shell=True)",
       "argv ls|?|1 in /ws/a; shell a | b"},
      {"subprocess.run(['echo', 'a; b']); subprocess.run(['c', 'd'], shell=True)", "argv echo|a; b; shell c"},
      {"c = ['a']; c.append('b'); c += ['c']; subprocess.Popen(c + rest)", "argv a|b|c|?"},
      {R"(subprocess.run(shlex.split('a "b c"')); subprocess.run('d  e'.split()))", "argv a|b c; argv d|e"},
      {"os.system('ls ' + shlex.quote('a; b'))", "shell ls 'a; b'"},
      {"subprocess.run([sys.executable, '-V' if x else '-h'])", "argv python3|-V; argv python3|-h"},
      {"subprocess.run(['sh'], input='id')", "argv sh; shell { 'sh'\n} <<< 'id'"},
      {"os.execl('/a', 'name', 'b'); os.spawnvp(0, 'c', ['name', 'd']); pty.spawn('/e')",
       "argv /a|b; argv c|d; argv /e"},
      {"async def f(): await asyncio.create_subprocess_exec('a', 'b')", "argv a|b"},
      {"exec('a' + '()'); eval(compile('b', 'f', 'eval')); exec(x)", "python a(); python b; unknowable"},
      {"os.kill(-1, 9); os.kill(pid, 9)", "runs kill|-9|-1"},
  });
}

TEST(PythonSql, IsFoundWithItsDialect) {
  expect_deeds({
      {"cur.execute(f'drop table {t}')", "sql drop table ?"},
      {"import psycopg2\nwith psycopg2.connect(x) as c, c.cursor() as k: k.execute('SELECT 1')",
       "postgresql SELECT 1"},
      {"sqlite3.connect(':memory:').executescript('VACUUM')", "sqlite VACUUM"},
      {"from sqlalchemy import *\ncreate_engine('mysql+x://h').connect().execute(text('SELECT 1'))",
       "mysql SELECT 1"},
      {"from app import db\ndb.session.execute('-- c\\nDELETE FROM t')", "sql -- c\nDELETE FROM t"},
      {"pd.read_sql('SELECT 1', c)", "sql SELECT 1"},
      {"cur.execute('INSERT INTO t VALUES (?)', ('DROP TABLE t',))", "sql INSERT INTO t VALUES (?)"},
      {"editor.execute('delete line'); job.run('truncate long lines'); host.exec('shutdown now')", ""},
      {"df.query('a > 1'); agent.run('Delete from the list what is done'); bot.query('grant me a wish')", ""},
  });
}

TEST(PythonSql, MayBeInMemory) {
  const auto is_in_memory = [](std::string_view name) {
    const std::string code = concat("sqlite3.connect('", name, "').cursor().execute('DROP TABLE t')");
    const Effects effects = read(Language::python, code).effects;
    return std::get<RunsCode>(effects.back()).is_in_memory;
  };
  EXPECT_TRUE(is_in_memory(":memory:"));
  EXPECT_FALSE(is_in_memory("a.db"));
}

TEST(PythonProcesses, KnowTheVariablesThatTheCodeSet) {
  const Effects effects =
      read(Language::python, "os.environ['A'] = x; subprocess.run(['a'], env={**os.environ, 'B': y})")
          .effects;
  EXPECT_THAT(std::get<RunsCode>(effects.back()).assigned, testing::ElementsAre("A", "B"));
}

TEST(PythonNetwork, Connects) {
  expect_deeds({
      {"requests.get('https://a.example/' + x); requests.post(url='http://b.example', json=x)",
       "connects a.example:443; sends b.example:80"},
      {"with requests.Session() as s: s.request('PUT', 'http://a.example', data=x)", "sends a.example:80"},
      {"httpx.Client(base_url='http://a.example:81').get('/x')", "connects a.example:81"},
      {"requests.get(f'{base}api'); cache.get('http://a.example')", "connects ?"},
      {"from urllib.request import *\nurlopen(Request('http://a.example', b'x')); urlopen('file:///b')",
       "sends a.example:80; read /b"},
      {"http.client.HTTPConnection('a.example', 81).request('POST', '/', x)",
       "connects a.example:81; sends a.example:81"},
      {"s = socket.socket(); s.connect(('a.example', 1)); s.sendall(x)",
       "socket connects a.example:1; socket sends a.example:1"},
      {"socket.create_connection(('::1', 2), 5)", "socket connects ::1:2"},
      {"socket.socket(socket.AF_INET, socket.SOCK_DGRAM).connect(('a.example', 1))", ""},
      {"socket.socket().sendto(x, ('a.example', 1))", "socket sends a.example:1"},
      {"smtplib.SMTP('a.example').sendmail(a, b, c)", "connects a.example; sends a.example"},
      {"paramiko.SSHClient().connect(hostname='a.example', port=22)", "connects a.example:22"},
  });
}

TEST(PythonNetwork, LoadingAFixedAddressIsLikeAToolsUrl) {
  const auto via_in = [](std::string_view code) {
    const Effects effects = read(Language::python, code).effects;
    return std::get<Connects>(effects.back()).via;
  };
  EXPECT_EQ(via_in("pd.read_csv('http://a.example/b')"), "");
  EXPECT_EQ(via_in("pd.read_csv('http://a.example/' + b)"), "read_csv");
  EXPECT_EQ(via_in("df.to_csv('http://a.example/b')"), "to_csv");
}

TEST(PythonSockets, JoinedToProcessesAreNoted) {
  expect_deeds({
      {"s = socket.socket(); [os.dup2(s.fileno(), n) for n in (0, 1, 2)]", "socket_as_stdio"},
      {"c, _ = socket.socket().accept(); subprocess.call(['sh'], stdin=c)", "socket_as_stdio; argv sh"},
      {"s = socket.socket(); os.popen(s.recv(9).decode().strip())", "socket_as_stdio; unknowable"},
      {"s = socket.socket(); subprocess.run(['sh', '-c', s.recv(9)])", "socket_as_stdio; argv sh|-c|?"},
      {"s = socket.socket(); subprocess.Popen(['sh']).stdin.write(s.recv(9))", "argv sh; socket_as_stdio"},
      {"s = socket.socket(); os.system(f'serve {s.getsockname()[1]} {s.recv(9)}')", "shell serve ? ?"},
      {"os.dup2(log.fileno(), 1); os.dup2(socket.socket(socket.AF_UNIX).fileno(), 0)", ""},
  });
}

TEST(PythonClouds, AreInvoked) {
  expect_deeds({
      {"boto3.Session().client(service_name='iam').create_user(UserName='a')", "invokes iam:CreateUser"},
      {"boto3.resource('iam').Role('a').attach_policy(PolicyArn=x)", "invokes iam:AttachRolePolicy"},
      {"boto3.client('s3').get_paginator('list_objects')", "invokes s3:ListObjects"},
      {"client.put_user_policy(UserName='a'); client.create_user('a')", "invokes :PutUserPolicy"},
      {"from googleapiclient.discovery import build\nbuild('iam', "
       "'v1').projects().keys().create(name=x).execute()",
       "invokes iam:CreateKey"},
      {"from google.cloud import iam_admin_v1\niam_admin_v1.IAMClient().create_role(x)",
       "invokes iam:CreateRole"},
      {"from azure.mgmt.authorization import AuthorizationManagementClient as "
       "C\nC(x).role_assignments.create(y)",
       "invokes iam:CreateRoleAssignment"},
  });
}

}  // namespace
}  // namespace blastwall::code_test
