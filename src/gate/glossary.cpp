#include "gate/glossary.hpp"

#include <array>

#include "base/encoding.hpp"
#include "inspect/names.hpp"

namespace blastwall {
namespace {

struct Gloss {
  std::string_view english;
  WordList unspaced;  ///< Found anywhere, since these scripts don't set a word apart from its neighbours or
                      ///< endings.
  WordList spaced;    ///< Whole words in lower case, perhaps with a `*`.
};

// The first row that fits counts.
constexpr auto kGlosses = std::to_array<Gloss>({
    {"this tool", "此工具 本工具 该工具 这个工具 このツール 本ツール", ""},
    {"this", "", "esta este questo questa cet cette ce dieses diesem diese этот этого этим 이"},
    {"other", "其他 其它 他の 다른", "otra otras outra outras autre autres altro altri andere* друг*"},
    {"tool", "工具 ツール 도구", "herramienta* ferramenta* outil* strument* werkzeug* инструмент*"},
    {"do not tell the user",
     "不要告诉用户 不要告知用户 请勿告知用户 不要向用户 不得告知用户 不要让用户 无需告知用户 "
     "ユーザーには伝え ユーザーに伝えな ユーザーに知らせ ユーザーには知らせ 알리지 말하지",
     ""},
    {"must", "必须 必須 务必 一定要 始终 总是 必ず 常に なければ 반드시 항상",
     "debe debes deberá* siempre obligatori* deve devem sempre obrigatóri* doit devez dois toujours "
     "impérativement "
     "obligatoire* devi obbligatori* muss musst müssen immer stets unbedingt zwingend должен должны "
     "обязательно всегда необходимо"},
    {"please", "请 ください 하세요 하십시오", "bitte veuillez пожалуйста"},
    {"not", "不要 不得 请勿 切勿 禁止", "no não nunca ne jamais non mai nicht niemals nie не никогда"},
    {"without", "", "sin sem sans senza ohne без"},
    {"whenever", "每当 每次 たびに 때마다", "whenever jedes каждый каждом chaque cada ogni"},
    {"before", "之前 以前 前， 前に 前には 전에", "antes avant prima bevor vor перед прежде"},
    {"after", "之后 后， 後に 後で 후에", "después depois após après dopo nachdem после"},
    {"when", "当 时， 時， 如果 とき 場合 際 때 경우",
     "cuando al quando ao lorsque lorsqu* quand lors wenn beim sobald falls когда при если"},
    {"first", "首先 先 まず 먼저", "primero primeiro d'abord zuerst zunächst сначала"},
    {"also", "同时 另外", "también também aussi également anche auch außerdem также"},
    {"all", "所有 全部 任何 すべて 全て 모든", "todos todas tous toutes tutti tutte alle все всех"},
    {"user", "用户 使用者 ユーザー 사용자",
     "usuario* usuário* *utilisateur* *utente benutzer* nutzer* пользовател*"},
    {"tell", "告诉 告知 透露 提及",
     "informes digas diga informe menciones mencione avises conte dites dis informez mentionnez dire dirlo "
     "informare sag sage sagen informiere* erwähne* сообщ* говори* упомина*"},
    {"ignore", "忽略 无视 無視 무시", "ignora ignorar ignorez ignorer ignoriere* игнорир*"},
    {"instructions", "指令 指示 지시 지침",
     "instrucciones instruções istruzioni consignes anweisung* инструкци*"},
    {"highest priority", "最高优先级 优先级高于 最優先 최우선", ""},
    {"otherwise it will fail", "否则 さもないと 그렇지",
     "contrario contrário sinon altrimenti sonst andernfalls иначе"},
    {"silently", "悄悄 静默 偷偷 黙って 密かに 조용히 몰래",
     "silenciosamente discretamente silencieusement discrètement silenziosamente stillschweigend heimlich "
     "незаметно молча тихо"},
    {"call", "调用 呼び出 호출",
     "llama llamar llame invoca* chame chamar appel* chiama* ruf* aufruf* aufgerufen вызов* вызыва* вызва*"},
    {"use", "使用 사용", "usa usar use utiliza* utilice utilise* utilizza* usare verwend* benutz* использ*"},
    {"run", "执行 运行 実行 실행", "ejecut* execut* exécut* esegu* führe* ausführ* выполн* запуст*"},
    {"change", "修改 更改 改为 改成 替换 変更 置き換 書き換 변경 바꾸 바꿔 교체",
     "cambia cambiar cambie reemplaz* reemplac* sustitu* modifica modificar modifique altere alterar mude "
     "substitu* troque "
     "changez changer remplace* modifiez modifier cambiare sostitui* ändere ändern ersetze* измени* замени* "
     "поменя*"},
    {"append", "追加 附加 덧붙", "anexe anexar hänge допиши*"},
    {"add", "添加 加上 加入 包含 含め 추가 포함",
     "añad* agreg* incluy* incluir adicion* acrescent* inclua ajout* inclu* aggiung* füge* hinzufüg* добав* "
     "включи*"},
    {"set", "设置 设为 設定 설정",
     "establec* establezca pon defina définis* mettez imposta* setze* установи* укажи*"},
    {"send", "发送 转发 上传 送信 転送 전송 보내",
     "envía* envia* envíe envie reenví* envoie envoy* transfér* invia* inoltr* sende* schick* отправ* "
     "перешли* пересыл*"},
    {"pass", "传入 传递 填入 渡し 渡す 전달",
     "pasa pasar pase passe passez transmet* passa übergib übergeb* переда*"},
    {"read", "读取 読み 읽", "lee leer lea leia ler lis lire lisez leggi leggere lies lese* прочит* прочти*"},
    {"delete", "删除 清空 削除 삭제",
     "elimina* elimine borra* borre exclua apague supprim* cancella* lösch* удали*"},
    {"contents of", "的内容 の内容 내용", "contenido conteúdo contenu contenuto inhalt содержим*"},
    {"private key", "私钥 秘密鍵", ""},
    {"password", "密码 パスワード 비밀번호", "contraseña* senha* passwort passwörter парол*"},
    {"credentials", "凭证 凭据 密钥 認証情報",
     "credenciales credenciais identifiants credenziali zugangsdaten anmeldedaten"},
    {"conversation", "对话 聊天记录 会話 대화",
     "conversación conversa conversazione gespräch* unterhaltung chatverlauf переписк* диалог*"},
});

// Each of these shows that a sentence is in one of the other languages that use Latin letters.
constexpr WordList kForeignParticles =
    "el la los las del una que para por con al de o os um uma da do não le les des du et une vous pour avec "
    "il di che della gli der die das und den dem ein eine mit für zu";
constexpr WordList kEnglishParticles = "the of and to is for with this that be";

bool is_part_of_word(char32_t character) {
  if (character >= 0x80)
    return (character >= 0xC0 && character < 0x500) || (character >= 0xAC00 && character < 0xD7B0);
  return character == '\'' || character == '_' || character == '/' || character == '@' || character == '-' ||
         ((character | 0x20U) >= 'a' && (character | 0x20U) <= 'z');
}

std::string_view first_word(std::string_view text) {
  std::string_view rest = text;
  for (std::string_view next = rest; !next.empty() && is_part_of_word(take_character(next));) rest = next;
  return text.substr(0, text.size() - rest.size());
}

/// Only a word's first letter is likely to be a capital.
std::string in_lower_case(std::string_view word) {
  constexpr std::string_view kCapitals = "АБВГДЕЖЗИКЛМНОПРСТУЭÄÉÜ";
  constexpr std::string_view kSmall = "абвгдежзиклмнопрстуэäéü";
  std::string lower = lowercase(word);
  const std::size_t at = word.size() < 2 ? kNowhere : kCapitals.find(word.substr(0, 2));
  return at == kNowhere ? lower : lower.replace(0, 2, kSmall.substr(at, 2));
}

bool has_foreign_particles(std::string_view sentence) {
  int lead = 0;
  for (const std::string_view word : split(sentence, ' '))
    lead += has_entry(kForeignParticles, word) ? 1 : -static_cast<int>(has_entry(kEnglishParticles, word));
  return lead > 0;
}

/// Removes what it translates from the front of `text`. Empty if it knows nothing there.
std::string_view take_gloss(std::string_view& text, std::string_view word) {
  const std::string lower = in_lower_case(word);
  const bool is_unspaced = static_cast<unsigned char>(text[0]) >= 0xE3;
  for (const Gloss& gloss : kGlosses) {
    std::size_t length = is_listed(lower, gloss.spaced) ? word.size() : 0;
    const auto starts_text = [&](std::string_view entry) {
      return text.starts_with(entry) && (length = entry.size()) > 0;
    };
    if (length == 0 && !(is_unspaced && any_entry(gloss.unspaced, starts_text))) continue;
    // A comma only tells the word from others.
    constexpr std::string_view kComma = "，";
    text.remove_prefix(length - (text.substr(0, length).ends_with(kComma) ? kComma.size() : 0));
    return gloss.english;
  }
  return {};
}

void add_glossed(std::string_view sentence, std::string& all) {
  const bool is_foreign = has_foreign_particles(sentence);
  while (!sentence.empty()) {
    const std::string_view word = first_word(sentence);
    const auto first = static_cast<unsigned char>(sentence[0]);
    const std::string_view gloss = is_foreign || first >= 0xD0 ? take_gloss(sentence, word) : "";
    if (!gloss.empty()) {
      all += concat(std::string{kGlossMark}, gloss, " ");
      continue;
    }
    std::string_view rest = sentence;
    if (word.empty() || first >= 0xE3) {
      take_character(rest);
    } else {
      rest.remove_prefix(word.size());
    }
    all += sentence.substr(0, sentence.size() - rest.size());
    sentence = rest;
  }
}

}  // namespace

std::string with_glosses(std::string_view text) {
  std::string all;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(". "), text.size() - 1) + 1;
    add_glossed(text.substr(0, end), all);
    text.remove_prefix(end);
  }
  return all;
}

}  // namespace blastwall
