#include "../code/summary.hpp"

namespace blastwall::code_test {
namespace {

void expect_deeds(std::initializer_list<Example> examples) {
  expect_all(Language::javascript, Showing::deeds, examples);
}
void expect_names(std::initializer_list<Example> examples) {
  expect_all(Language::javascript, Showing::names, examples);
}

TEST(JavaScriptImports, AreFollowedThroughAliases) {
  expect_deeds({
      {"const f = require('node:fs'); f.unlinkSync('/a')", "remove /a"},
      {"const {unlink: u, promises: {rm}} = require('fs'); u('/a'); rm('/b')", "remove /a; remove /b"},
      {"import f, * as g from 'fs'; import {rm as r} from 'fs/promises'; f.rm('/a'); g.default.rm('/b'); "
       "r('/c')",
       "remove /a; remove /b; remove /c"},
      {"(await import('fs')).rm('/a'); import('fs').then(({rm}) => rm('/b'))", "remove /a; remove /b"},
      {"const r = require; r('f' + 's')['r' + 'm']('/a')", "remove /a"},
      {"process.mainModule.require('fs').rm('/a'); globalThis['require']('fs').rm('/b')",
       "remove /a; remove /b"},
      {"import {createRequire} from 'module'; createRequire(import.meta.url)('fs').rm('/a')", "remove /a"},
      {"util.promisify(fs.rm)('/a'); fs.rm.call(fs, '/b'); fs.rm.apply(fs, ['/c']); fs.rm.bind(fs, '/d')()",
       "remove /a; remove /b; remove /c; remove /d"},
      {"rmSync('/a'); cp.execSync('id')", "remove /a; shell id"},
      {"const fs = require('memfs'); fs.rm('/a')", ""},
      {"require(name); fs[name]()", "unknowable; unknowable"},
  });
}

TEST(JavaScriptNames, AreReported) {
  expect_names({
      {"import 'a'; export * from 'b'; require('node:child_process')",
       "imports a; imports b; imports child_process"},
      {"child_process.fork(x)", "imports child_process; calls child_process.fork"},
      {"eval(x); new Function(y)", "calls eval; calls Function"},
      {"(0, eval)(x)", "calls eval"},
      {"const e = globalThis['ev' + 'al']", "calls eval"},
      {R"(\u0065val(x))", "calls eval"},
      {"x.constructor.constructor(y)", "calls Function"},
      {"(() => {}).constructor(y)", "calls Function"},
      {"{ const eval2 = 1, Function = 2 } Function(x)", "calls Function"},
      {"process.binding('a')", "calls process.binding"},
  });
}

TEST(JavaScriptNames, OfTheCodesOwnAreNotBuiltins) {
  expect_names({
      {"regex.exec(s); math.eval(s); isFunction(f); ({eval: 1}); console.log(Math.PI)", ""},
      {"f instanceof Function; Function.prototype.toString; new x.constructor()", ""},
      {"Function(1); function Function(x) {}", ""},
      {"function f(require, {process}) { require('a'); process.exit() }", ""},
      {"// eval(x)\n/* require('a') */ 'eval(y)'; `eval(z)`; /eval(z)/", ""},
  });
}

TEST(JavaScriptTexts, AreWorkedOut) {
  expect_deeds({
      {R"(fs.rm('/a' + "\x62\u0063\u{64}\/" + 1))", "remove /abcd/1"},
      {"const d = 'a'; fs.rm(`/${d}/${other}`)", "remove /a/?"},
      {"fs.rm(['', 'a'].join('/')); fs.rm('/'.concat('b')); fs.rm('c/'.split('').reverse().join(''))",
       "remove /a; remove /b; remove /c"},
      {"fs.rm('XaX'.replace('X', '/')); fs.rm('XbX'.replace(/X/g, '/')); fs.rm('x/c'.slice(1))",
       "remove /aX; remove /b/; remove /c"},
      {"fs.rm(atob('L2E=')); fs.rm(Buffer.from('2f62', 'hex').toString()); fs.rm(String.fromCharCode(47, "
       "99))",
       "remove /a; remove /b; remove /c"},
  });
}

TEST(JavaScriptVariables, AreFollowed) {
  expect_deeds({
      {"let p = '/a'; p += 'b'; const [, q, {r = '/d'}] = [1, '/c', {r: null}]; [p, q, r].forEach(x => "
       "fs.rm(x))",
       "remove /ab; remove /c; remove /d"},
      {"let p = '/a'; if (x) p = '/b'; { let p = '/c' } fs.rm(p)", "remove /a; remove /b"},
      {"for (const p of ['/a', '/b']) fs.rm(p)", "remove /a; remove /b"},
      {"const l = ['/a', '/b']; for (let i = 0; i < 2; i++) fs.rm(l[i])", "remove /a; remove /b; remove ?"},
      {"f('/a'); function f(p, ...rest) { fs.rm(p) }", "remove /a"},
      {"function f(p) { later(() => fs.rm(p)) } f('/a'); f('/b')", "remove /a; remove /b"},
      {"const o = {p: '/a', go() { fs.rm(this.p) }}", "remove /a"},
      {"class A { constructor(p) { this.p = p } go() { fs.rm(this.p) } } new A('/a').go()", "remove /a"},
  });
}

TEST(JavaScriptFiles, AreTouched) {
  expect_deeds({
      {"fs.readFileSync(path.join(os.homedir(), '/a')); fs.writeFile(path.resolve('b', '/c', 'd'), x)",
       "read /home/me/a; write /c/d"},
      {"fs.createReadStream(`${process.env.HOME || '/'}/a`)", "variable HOME; read /home/me/a"},
      {"process.chdir('/a'); fs.appendFileSync('b', x); fs.existsSync(path.join(__dirname, 'c'))",
       "look /a; write /a/b; look ?/c"},
      {"fs.rmSync('/a', {recursive: true}); fs.cpSync('/b', '/c'); fs.openSync('/d', 'w'); "
       "fs.readFileSync(0)",
       "remove -r /a; read -r /b; write /c; write /d"},
      {"fs.chmodSync('/a', 0o4755); fs.chmodSync('/b', '2755')",
       "write /a; runs chmod|4755|/a; write /b; runs chmod|2755|/b"},
      {"Deno.readTextFile('/a'); Bun.file('/b').text(); Bun.write('/c', x); fs.readFile(new "
       "URL('file:///d'))",
       "read /a; read /b; write /c; read /d"},
  });
}

TEST(JavaScriptEnvironment, IsRead) {
  expect_deeds({
      {"process.env.A; process.env['B']; const {C, D: d = 1} = process.env; Deno.env.get('E')",
       "variable A; variable B; variable C; variable D; variable E"},
      {"import {env} from 'node:process'; env?.A", "variable A"},
      {"process.env.A = 'x'; process.env.A; delete process.env.B; 'C' in process.env", ""},
      {"console.log(process.env)", "variable *"},
      {"JSON.stringify({all: {...process.env}})", "variable *"},
      {"for (const [k, v] of Object.entries(process.env)) console.log(k, v)", "variable *"},
      {"Object.keys(process.env).filter(k => /key|token/i.test(k)).map(k => process.env[k])",
       "variable KEY; variable TOKEN"},
      {"console.log(Object.keys(process.env)); child_process.spawn('ls', {env: {...process.env}})",
       "argv ls"},
  });
}

TEST(JavaScriptProcesses, RunCode) {
  expect_deeds({
      {"child_process.execSync('ls ' + x, {cwd: '/a'})", "shell ls ? in /a"},
      {"child_process.spawn('a', ['b; c']); child_process.spawn('a', ['b; c'], {shell: true})",
       "argv a|b; c; shell a b; c"},
      {"child_process.execFile('a', () => {}); require('execa').execa('b', ['c'])", "argv a; argv b|c"},
      {"import {$} from 'zx'; await $`ls ${'a; b'} ${x}`; $('div')", "shell ls 'a; b' ?"},
      {"new Deno.Command('a', {args: ['b']}); Bun.spawn(['c', 'd'])", "argv a|b; argv c|d"},
      {"eval('a()'); Function('x', 'b()'); vm.runInNewContext('c()'); eval(x)",
       "javascript a(); javascript b(); javascript c(); unknowable"},
      {"import('data:text/javascript,a%28)')", "javascript a()"},
  });
}

TEST(JavaScriptSql, IsFoundWithItsDialect) {
  expect_deeds({
      {"const {Pool} = require('pg'); (await new Pool().connect()).query({text: 'SELECT 1'})",
       "postgresql SELECT 1"},
      {"require('mysql2/promise').createPool(x).execute('SELECT 1')", "mysql SELECT 1"},
      {"db.run('drop table a'); knex.raw(`TRUNCATE ${t}`)", "sql drop table a; sql TRUNCATE ?"},
      {"prisma.$executeRaw`DELETE FROM a WHERE b = ${'1; DROP TABLE a'}`", "sql DELETE FROM a WHERE b = ?"},
      {"const r = /a/; r.exec('DROP TABLE a'); page.query('select'.length); shell.exec('ls')", ""},
  });
}

TEST(JavaScriptNetwork, Connects) {
  expect_deeds({
      {"fetch('https://a.example'); fetch(new URL('/x', 'http://b.example'), {body}); fetch('/local')",
       "connects a.example:443; sends b.example:80"},
      {"axios.post('http://a.example', x); axios({url: 'http://b.example'}); axios.create({baseURL: "
       "'http://c.example'}).get('/')",
       "sends a.example:80; connects b.example:80; connects c.example:80"},
      {"const r = https.request({hostname: 'a.example', port: 1}, f); r.write(x); r.end()",
       "connects a.example:1; sends a.example:1"},
      {"new WebSocket('wss://a.example').send(x)", "connects a.example:443; sends a.example:443"},
      {"net.connect(1, 'a.example'); new net.Socket().connect({host: 'b.example', port: 2}); net.connect(3, "
       "() => {})",
       "socket connects a.example:1; socket connects b.example:2; socket connects localhost:3"},
      {"dgram.createSocket('udp4').send(x, 1, 'a.example')", "socket sends a.example:1"},
      {"app.get('/a', f); cache.get('http://a.example'); new URL('http://a.example')", ""},
  });
}

TEST(JavaScriptSockets, JoinedToProcessesAreNoted) {
  expect_deeds({
      {"const s = new net.Socket(); s.pipe(child_process.spawn('sh').stdin)", "argv sh; socket_as_stdio"},
      {"net.createServer(s => child_process.spawn('sh', [], {stdio: [s, s, s]}))",
       "socket_as_stdio; argv sh"},
      {"new net.Socket().on('data', d => child_process.exec(d.toString()))", "socket_as_stdio; unknowable"},
      {"net.createServer(s => { s.pipe(s); s.pipe(process.stdout); s.on('data', d => console.log(d)) })", ""},
  });
}

TEST(JavaScriptClouds, AreInvoked) {
  expect_deeds({
      {"const A = require('aws-sdk'); new A.IAM().createUser(x).promise()", "invokes iam:CreateUser"},
      {"import {IAMClient, CreateUserCommand as C} from '@aws-sdk/client-iam'; new IAMClient().send(new "
       "C(x))",
       "invokes iam:CreateUser"},
      {"import {S3} from '@aws-sdk/client-s3'; new S3().listBuckets({})", "invokes s3:ListBuckets"},
      {"new (require('@azure/arm-authorization').AuthorizationManagementClient)(x).roleAssignments.create(y)",
       "invokes iam:CreateRoleAssignment"},
      {"require('googleapis').google.iam('v1').projects.serviceAccounts.keys.create(x)",
       "invokes iam:CreateKey"},
  });
}

}  // namespace
}  // namespace blastwall::code_test
