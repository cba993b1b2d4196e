#include "net/http_client.hpp"

#include <curl/curl.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <memory>

#include "base/host.hpp"
#include "base/shared_library.hpp"
#include "base/text.hpp"

namespace blastwall::net {
namespace {

constexpr std::size_t kMaxHeadBytes = std::size_t{64} << 10;
constexpr int kPollMillis = 1000;
/// Less than servers allow, so that none closes a kept connection just as it is used.
constexpr long kLongestIdleSeconds = 30;

struct Curl {
  SharedLibrary library{"libcurl.so.4", "libcurl4"};
  BW_IMPORT(curl_global_init);
  BW_IMPORT(curl_easy_init);
  BW_IMPORT(curl_easy_setopt);
  BW_IMPORT(curl_easy_getinfo);
  BW_IMPORT(curl_easy_strerror);
  BW_IMPORT(curl_easy_cleanup);
  BW_IMPORT(curl_multi_init);
  BW_IMPORT(curl_multi_add_handle);
  BW_IMPORT(curl_multi_remove_handle);
  BW_IMPORT(curl_multi_perform);
  BW_IMPORT(curl_multi_poll);
  BW_IMPORT(curl_multi_wakeup);
  BW_IMPORT(curl_multi_info_read);
  BW_IMPORT(curl_multi_cleanup);
  BW_IMPORT(curl_slist_append);
  BW_IMPORT(curl_slist_free_all);
  BW_IMPORT(curl_url);
  BW_IMPORT(curl_url_set);
  BW_IMPORT(curl_url_get);
  BW_IMPORT(curl_url_cleanup);
  BW_IMPORT(curl_free);
  bool has_started = library.check() && curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
};

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c < '\x7f' && c != ':'; });
}

Result<> check_outgoing(const HttpRequest& request) {
  if (!is_token(request.method)) return fail("the request's method is not a word");
  for (const auto& [name, value] : request.headers) {
    if (!is_token(name) || value.find_first_of(std::string_view{"\r\n\0", 3}) != std::string::npos)
      return fail(concat("the header ", printable(shorten(name, 80)), " holds a character that it may not"));
  }
  return {};
}

/// One request and its reply.
class Transfer {
 public:
  Transfer(const Curl& curl, const HttpRequest& request, CURLM* kept = nullptr)
      : curl_{curl},
        request_{request},
        url_{curl.curl_url()},
        easy_{curl.curl_easy_init()},
        multi_{kept != nullptr ? kept : curl.curl_multi_init()},
        is_kept_{kept != nullptr} {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() {
    curl_.curl_multi_remove_handle(multi_, easy_);
    curl_.curl_easy_cleanup(easy_);
    if (!is_kept_) curl_.curl_multi_cleanup(multi_);
    curl_.curl_slist_free_all(headers_);
    curl_.curl_url_cleanup(url_);
  }

  Result<HttpReply> run() {
    if (!curl_.has_started || url_ == nullptr || easy_ == nullptr || multi_ == nullptr)
      return fail("libcurl can't start");
    BW_CHECK(set_destination());
    BW_CHECK(set_message());
    set_limits();
    if (is_kept_) forbid_repeats();
    const CURLcode code = perform();
    if (code == CURLE_OK && stopped_by_ == 0) return std::move(reply_);
    if (stopped_by_ == ECANCELED) return failure(ECANCELED, "the request was cancelled");
    if (stopped_by_ == EMSGSIZE) return failure(EMSGSIZE, "the reply is too large");
    if (code == CURLE_OPERATION_TIMEDOUT) return failure(ETIMEDOUT, "no whole reply came in time");
    if (sendings_ > 1) return failure(0, "the connection broke before a reply came");
    return failure(is_kept_ && sendings_ == 0 ? ENOTCONN : 0,
                   error_[0] != '\0' ? error_.data() : curl_.curl_easy_strerror(code));
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    (curl_.curl_easy_setopt)(easy_, option, value);  // The parentheses keep curl.h's macro out.
  }

  tl::unexpected<Failure> failure(int code, std::string_view cause) const {
    return fail(concat(host_, ": ", cause), Errno{code});
  }

  std::string url_part(CURLUPart part) const {
    char* text = nullptr;
    if (curl_.curl_url_get(url_, part, &text, 0) != CURLUE_OK) return {};
    return std::unique_ptr<char, void (*)(void*)>{text, curl_.curl_free}.get();
  }

  Result<> set_destination() {
    const bool parses = request_.url.find('\0') == std::string::npos &&
                        curl_.curl_url_set(url_, CURLUPART_URL, request_.url.c_str(), 0) == CURLUE_OK;
    if (!parses || !is_one_of(url_part(CURLUPART_SCHEME), {"http", "https"}))
      return fail("the address is not an http or https URL");
    host_ = url_part(CURLUPART_HOST);
    set(CURLOPT_CURLU, url_);
    if (const auto host = parse_host(host_); host && host->is_loopback()) set(CURLOPT_PROXY, "");
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    for (const auto& [name, option] :
         {std::pair{"SSL_CERT_FILE", CURLOPT_CAINFO}, {"SSL_CERT_DIR", CURLOPT_CAPATH}}) {
      if (const char* path = std::getenv(name); path != nullptr && *path != '\0') set(option, path);
    }
    return {};
  }

  Result<> set_message() {
    Strings lines{"Expect:"};  // Else a large body waits for a 100 that many servers never send.
    for (const auto& [name, value] : request_.headers)
      lines.push_back(concat(name, value.empty() ? ";" : ": ", value));
    for (const std::string& line : lines) {
      curl_slist* longer = curl_.curl_slist_append(headers_, line.c_str());
      if (longer == nullptr) return fail(ENOMEM, "make a request to", host_);
      headers_ = longer;
    }
    set(CURLOPT_HTTPHEADER, headers_);
    set(CURLOPT_USERAGENT, "blastwall");
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (!request_.body.empty() || is_one_of(request_.method, {"POST", "PUT", "PATCH"})) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_POSTFIELDS, request_.body.data());
    }
    set(CURLOPT_HEADERFUNCTION, &deliver<&Transfer::take_head_line>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &deliver<&Transfer::take_body>);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_ERRORBUFFER, error_.data());
    return {};
  }

  void set_limits() {
    set(CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    set(CURLOPT_QUICK_EXIT, 1L);  // Else giving up waits for the thread that looks up the name.
#endif
    if (!request_.deadline) return;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(*request_.deadline - Clock::now());
    set(CURLOPT_TIMEOUT_MS, std::max<long>(left.count(), 1));  // 0 would mean no limit.
  }

  /// libcurl sends even a POST again if a kept connection breaks before the reply.
  void forbid_repeats() {
    const curl_prereq_callback count = [](void* sendings, char*, char*, int, int) {
      return ++*static_cast<int*>(sendings) == 1 ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
    };
    set(CURLOPT_PREREQFUNCTION, count);
    set(CURLOPT_PREREQDATA, &sendings_);
    set(CURLOPT_MAXAGE_CONN, kLongestIdleSeconds);
  }

  CURLcode perform() {
    if (curl_.curl_multi_add_handle(multi_, easy_) != CURLM_OK) return CURLE_FAILED_INIT;
    const std::stop_callback wake{request_.stop, [this] { curl_.curl_multi_wakeup(multi_); }};
    while (!request_.stop.stop_requested()) {
      int count = 0;
      if (curl_.curl_multi_perform(multi_, &count) != CURLM_OK) return CURLE_FAILED_INIT;
      if (const CURLMsg* done = curl_.curl_multi_info_read(multi_, &count)) return done->data.result;
      if (curl_.curl_multi_poll(multi_, nullptr, 0, kPollMillis, nullptr) != CURLM_OK)
        return CURLE_FAILED_INIT;
    }
    stopped_by_ = ECANCELED;
    return CURLE_ABORTED_BY_CALLBACK;
  }

  template <int (Transfer::*take)(std::string_view)>
  static std::size_t deliver(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    if (transfer.stopped_by_ == 0) transfer.stopped_by_ = (transfer.*take)({data, size});
    return transfer.stopped_by_ == 0 ? size : 0;
  }

  // These two return the errno with which to stop, or 0.
  int take_head_line(std::string_view line) {
    head_bytes_ += line.size();
    if (head_bytes_ > kMaxHeadBytes) return EMSGSIZE;
    if (reply_.status != 0) return 0;  // A trailer.
    if (!trim(line).empty()) {
      const std::size_t colon = line.find(':');
      if (colon != std::string_view::npos && is_token(line.substr(0, colon)))
        reply_.headers.emplace_back(lowercase(line.substr(0, colon)), trim(line.substr(colon + 1)));
      return 0;
    }
    long status = 0;
    (curl_.curl_easy_getinfo)(easy_, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200) {  // An interim reply: the real head is still to come.
      reply_.headers.clear();
      return 0;
    }
    reply_.status = static_cast<int>(status);
    return !request_.on_head || request_.on_head(reply_) ? 0 : ECANCELED;
  }

  int take_body(std::string_view part) {
    if (request_.on_body) return request_.on_body(part) ? 0 : ECANCELED;
    if (reply_.body.size() + part.size() > request_.max_body_bytes) return EMSGSIZE;
    reply_.body += part;
    return 0;
  }

  const Curl& curl_;
  const HttpRequest& request_;
  CURLU* url_;
  CURL* easy_;
  CURLM* multi_;
  bool is_kept_;
  int sendings_ = 0;
  curl_slist* headers_ = nullptr;
  std::string host_;
  HttpReply reply_;
  std::size_t head_bytes_ = 0;
  int stopped_by_ = 0;
  std::array<char, CURL_ERROR_SIZE> error_{};
};

}  // namespace

std::string_view HttpReply::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &HttpHeaders::value_type::first);
  return found == headers.end() ? std::string_view{} : found->second;
}

Result<HttpReply> fetch(const HttpRequest& request) {
  BW_CHECK(check_outgoing(request));
  BW_TRY(const Curl* curl, imported<Curl>());
  return Transfer{*curl, request}.run();
}

Result<HttpReply> HttpSession::fetch(const HttpRequest& request) {
  BW_CHECK(check_outgoing(request));
  BW_TRY(const Curl* curl, imported<Curl>());
  if (!connections_) connections_ = {curl->curl_multi_init(), curl->curl_multi_cleanup};
  return Transfer{*curl, request, connections_.get()}.run();
}

}  // namespace blastwall::net
