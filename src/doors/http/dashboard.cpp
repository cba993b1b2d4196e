#include <ctime>

#include "doors/http/handlers.hpp"
#include "service/service.hpp"

namespace blastwall::http {
namespace {

struct PageFile {
  std::string_view name;
  std::string_view text;
};

constexpr auto kFiles = std::to_array<PageFile>({
#include "dashboard_files.inc"
});

// With Trusted Types and no policy for them, the browser lets no script turn a string into markup.
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
    "trusted-types 'none'";

const char* type_of(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/javascript; charset=utf-8";
}

/// The page tells ages by this, in case its own computer's clock is wrong.
std::string date_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%a, %d %b %Y %T GMT", gmtime_r(&now, &parts))};
}

}  // namespace

Result<> dashboard(Request& request) {
  const std::string_view name = request.id.empty() ? std::string_view{"index.html"} : request.id;
  const auto* file = std::ranges::find(kFiles, name, &PageFile::name);
  if (file == kFiles.end()) return fail("the dashboard has no such file", Fault::missing);
  request.status = 200;
  request.exchange.reply(
      request.status,
      {{"Content-Type", type_of(name)},
       {"Cache-Control", "no-store"},
       {"Date", date_now()},
       {"Blastwall-Sign-In", request.service.tokens().tickets() != nullptr ? "link" : "token"},
       {"Content-Security-Policy", kContentPolicy},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"Permissions-Policy", "camera=(), geolocation=(), microphone=()"},
       {"Cross-Origin-Opener-Policy", "same-origin"},
       // With no-referrer, a POST may say `Origin: null`, which the server refuses.
       {"Referrer-Policy", "same-origin"},
       {"X-Frame-Options", "DENY"}},
      file->text);
  return {};
}

}  // namespace blastwall::http
