#include "net/tls.hpp"

#include <cerrno>
#include <set>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "net/authority.hpp"

namespace blastwall::net {
namespace {

/// OpenSSL works in memory here, so that TLS can lie over any stream, TLS included.
class TlsStream final : public Stream {
 public:
  TlsStream(const OpenSsl& api, Owned<SSL> session, Stream& lower)
      : api_{api}, session_{std::move(session)}, lower_{lower} {
    api_.SSL_set_bio(session_.get(), api_.BIO_new(api_.BIO_s_mem()), api_.BIO_new(api_.BIO_s_mem()));
    lower_.reoffer();
  }

  Result<> shake_hands(const Host& host, Deadline deadline, std::string_view remedy) {
    while (true) {
      api_.ERR_clear_error();
      const int result = api_.SSL_do_handshake(session_.get());
      const int error = api_.SSL_get_error(session_.get(), result);
      pass_down();
      if (result == 1) return {};
      if (error != SSL_ERROR_WANT_READ)
        return fail(concat("TLS with ", host.text(), " failed: ", cause(remedy)));
      const Flow flow = lower_.flush() == Flow::broken ? Flow::broken : pass_up();
      if (flow == Flow::ended || flow == Flow::broken) return fail(ECONNRESET, "start TLS with", host.text());
      if (flow == Flow::waiting ? !await({{lower_, true}}, deadline) : Clock::now() > deadline)
        return fail(ETIMEDOUT, "start TLS with", host.text());
    }
  }

  void send(std::string_view data) override {
    std::size_t written = 0;
    if (data.empty()) return;
    is_broken_ |= api_.SSL_write_ex(session_.get(), data.data(), data.size(), &written) != 1;
    pass_down();
  }
  Flow flush() override { return is_broken_ ? Flow::broken : lower_.flush(); }
  [[nodiscard]] bool has_unsent() const override { return lower_.has_unsent(); }
  void finish() override {
    api_.SSL_shutdown(session_.get());
    pass_down();
    lower_.finish();
  }
  [[nodiscard]] int fd() const override { return lower_.fd(); }

 private:
  Flow receive(std::span<char> room, std::size_t& size) override {
    while (size < room.size()) {
      std::size_t count = 0;
      api_.ERR_clear_error();
      if (api_.SSL_read_ex(session_.get(), &room[size], room.size() - size, &count) == 1) {
        size += count;
        continue;
      }
      const int error = api_.SSL_get_error(session_.get(), 0);
      pass_down();
      if (size > 0) break;
      if (error != SSL_ERROR_WANT_READ) return error == SSL_ERROR_ZERO_RETURN ? Flow::ended : Flow::broken;
      if (const Flow flow = pass_up(); flow != Flow::moved) return flow;
    }
    return Flow::moved;
  }

  Flow pass_up() {
    return lower_.take([&](std::string_view records) {
      api_.BIO_write(api_.SSL_get_rbio(session_.get()), records.data(), static_cast<int>(records.size()));
      return records.size();
    });
  }

  void pass_down() {
    BIO* const output = api_.SSL_get_wbio(session_.get());
    const std::string_view records = api_.content_of(output);
    if (records.empty()) return;
    lower_.send(records);
    api_.BIO_ctrl(output, BIO_CTRL_RESET, 0, nullptr);
  }

  std::string cause(std::string_view remedy) const {
    const long verdict = api_.SSL_get_verify_result(session_.get());
    if (verdict == X509_V_OK) return api_.last_error();
    return concat("its certificate is not trusted (", api_.X509_verify_cert_error_string(verdict), "); ",
                  remedy);
  }

  const OpenSsl& api_;
  Owned<SSL> session_;
  Stream& lower_;
  bool is_broken_ = false;
};

Result<std::unique_ptr<Stream>> started(const OpenSsl& api, Owned<SSL> session, Stream& lower,
                                        const Host& host, Deadline deadline, std::string_view remedy = {}) {
  auto stream = std::make_unique<TlsStream>(api, std::move(session), lower);
  BW_CHECK(stream->shake_hands(host, deadline, remedy));
  return std::unique_ptr<Stream>{std::move(stream)};
}

Owned<BIO> in_memory(const OpenSsl& api, const std::string& text) {
  Owned<BIO> memory{api.BIO_new(api.BIO_s_mem()), api.BIO_free_all};
  api.BIO_write(memory.get(), text.data(), static_cast<int>(text.size()));
  return memory;
}

std::vector<Owned<X509>> certificates_in(const OpenSsl& api, const std::string& pem) {
  std::vector<Owned<X509>> found;
  for (const Owned<BIO> memory = in_memory(api, pem); !api.content_of(memory.get()).empty();) {
    Owned<X509> one{api.PEM_read_bio_X509(memory.get(), nullptr, nullptr, nullptr), api.X509_free};
    if (one) found.push_back(std::move(one));
  }
  return found;
}

bool take_identity(const OpenSsl& api, SSL_CTX* settings, const TlsTerms& terms) {
  const auto chain = certificates_in(api, terms.certificate_pem);
  std::string no_passphrase;  // Without one, OpenSSL would ask the terminal.
  const Owned<EVP_PKEY> key{api.PEM_read_bio_PrivateKey(in_memory(api, terms.key_pem).get(), nullptr, nullptr,
                                                        no_passphrase.data()),
                            api.EVP_PKEY_free};
  if (chain.empty() || !key || api.SSL_CTX_use_certificate(settings, chain[0].get()) != 1) return false;
  for (const Owned<X509>& issuer : std::span{chain}.subspan(1))
    api.SSL_CTX_ctrl(settings, SSL_CTRL_CHAIN_CERT, 1, issuer.get());
  return api.SSL_CTX_use_PrivateKey(settings, key.get()) == 1 && api.SSL_CTX_check_private_key(settings) == 1;
}

}  // namespace

Result<std::unique_ptr<Stream>> accept_tls(Stream& client, const Authority& authority, const Host& host,
                                           Deadline deadline) {
  BW_TRY(const OpenSsl* api, imported<OpenSsl>());
  BW_TRY(Owned<SSL> session, authority.pose_as(host));
  return started(*api, std::move(session), client, host, deadline);
}

/// OpenSSL takes half a millisecond to parse a root, so it gets only those that a server's chain asks for.
struct TlsClient::Context {
  Context(const OpenSsl& library, const TlsTerms& terms)
      : api{library},
        settings{api.SSL_CTX_new(api.TLS_client_method()), api.SSL_CTX_free},
        roots{blocks_in_pem(terms.roots_pem)} {
    if (!settings) return;
    api.SSL_CTX_set_verify(
        settings.get(), terms.trust == TlsTerms::Trust::anyone ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, nullptr);
    api.SSL_CTX_set_cert_verify_callback(settings.get(), verify, this);
    api.SSL_CTX_set_options(settings.get(), SSL_OP_NO_RENEGOTIATION);
    api.SSL_CTX_ctrl(settings.get(), SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, nullptr);
    if (terms.trust == TlsTerms::Trust::roots_and_folder) api.SSL_CTX_set_default_verify_dir(settings.get());
    has_bad_identity =
        !(terms.certificate_pem + terms.key_pem).empty() && !take_identity(api, settings.get(), terms);
  }

  static int verify(X509_STORE_CTX* check, void* self) {
    auto& context = *static_cast<Context*>(self);
    context.add_roots_for(
        reinterpret_cast<const OPENSSL_STACK*>(context.api.X509_STORE_CTX_get0_untrusted(check)));
    return context.api.X509_verify_cert(check);
  }

  void add_roots_for(const OPENSSL_STACK* chain) {
    const std::scoped_lock lock{mutex};
    bool has_any = false;
    for (int index = 0; index < api.OPENSSL_sk_num(chain); ++index)
      has_any |= add_issuers_of(static_cast<X509*>(api.OPENSSL_sk_value(chain, index)));
    // Names can be equal although their bytes differ.
    if (!has_any) add_roots_with("");
  }

  bool add_issuers_of(const X509* certificate) {
    const unsigned char* name = nullptr;
    std::size_t size = 0;
    return api.X509_NAME_get0_der(api.X509_get_issuer_name(certificate), &name, &size) == 1 &&
           add_roots_with({reinterpret_cast<const char*>(name), size});
  }

  /// Whether any root holds these bytes.
  bool add_roots_with(std::string_view bytes) {
    bool has_any = false;
    for (const std::string& root : roots) {
      if (root.find(bytes) == kNowhere) continue;
      has_any = true;
      if (!added.insert(&root).second) continue;
      const auto* start = reinterpret_cast<const unsigned char*>(root.data());
      const Owned<X509> parsed{api.d2i_X509(nullptr, &start, static_cast<long>(root.size())), api.X509_free};
      if (parsed && api.X509_STORE_add_cert(api.SSL_CTX_get_cert_store(settings.get()), parsed.get()) == 1)
        add_issuers_of(parsed.get());
    }
    return has_any;
  }

  const OpenSsl& api;
  Owned<SSL_CTX> settings;
  const Strings roots;
  std::set<const std::string*> added;
  std::mutex mutex;
  bool has_bad_identity = false;
};

TlsClient::TlsClient(TlsTerms terms) : terms_{std::move(terms)} {}

TlsClient::~TlsClient() = default;

Result<std::unique_ptr<Stream>> TlsClient::connect(Stream& server, const Host& host,
                                                   Deadline deadline) const {
  BW_TRY(const OpenSsl* api, imported<OpenSsl>());
  std::call_once(loading_, [&] { context_ = std::make_unique<Context>(*api, terms_); });
  if (context_->has_bad_identity)
    return fail("the client's certificate and key are not a matching pair in PEM, without a passphrase");
  Owned<SSL> session{api->SSL_new(context_->settings.get()), api->SSL_free};
  std::string name = host.name;
  const bool is_ready =
      session && (host.address ? api->X509_VERIFY_PARAM_set1_ip_asc(api->SSL_get0_param(session.get()),
                                                                    name.c_str()) == 1
                               : api->SSL_set1_host(session.get(), name.c_str()) == 1 &&
                                     api->SSL_ctrl(session.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME,
                                                   TLSEXT_NAMETYPE_host_name, name.data()) == 1);
  if (!is_ready) return fail(concat("can't start TLS: ", api->last_error()));
  api->SSL_set_connect_state(session.get());
  return started(*api, std::move(session), server, host, deadline, terms_.remedy);
}

}  // namespace blastwall::net
