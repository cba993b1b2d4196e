#include "net/authority.hpp"

#include <sys/random.h>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace blastwall::net {
namespace {

constexpr long kDay = 24L * 3600;

Owned<EVP_PKEY> new_key(const OpenSsl& api) {
  return {api.EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), api.EVP_PKEY_free};
}

}  // namespace

Authority::Authority(const OpenSsl& api)
    : api_{api},
      key_{new_key(api)},
      servers_key_{new_key(api)},
      context_{api.SSL_CTX_new(api.TLS_server_method()), api.SSL_CTX_free},
      certificate_{nullptr, api.X509_free} {}

Result<std::unique_ptr<Authority>> Authority::make() {
  BW_TRY(const OpenSsl* api, imported<OpenSsl>());
  std::unique_ptr<Authority> made{new Authority{*api}};
  if (!made->key_ || !made->servers_key_ || !made->context_)
    return fail(concat("can't make the run's certificate authority: ", api->last_error()));
  // A session that is resumed would skip the certificate of the host that it is for.
  api->SSL_CTX_set_num_tickets(made->context_.get(), 0);
  api->SSL_CTX_set_options(made->context_.get(), SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  api->SSL_CTX_ctrl(made->context_.get(), SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, nullptr);
  BW_TRY(made->certificate_, made->certify(made->key_.get(), "blastwall " + new_uuid(),
                                           {{"basicConstraints", "critical,CA:TRUE,pathlen:0"},
                                            {"keyUsage", "critical,keyCertSign,cRLSign"}}));
  const Owned<BIO> memory{api->BIO_new(api->BIO_s_mem()), api->BIO_free_all};
  if (!memory || api->PEM_write_bio_X509(memory.get(), made->certificate_.get()) != 1)
    return fail(concat("can't write the run's certificate: ", api->last_error()));
  made->pem_ = api->content_of(memory.get());
  return made;
}

/// Until there is an authority's certificate, the new one signs itself.
Result<Owned<X509>> Authority::certify(EVP_PKEY* key, const std::string& name, Extensions extensions) const {
  Owned<X509> made{api_.X509_new(), api_.X509_free};
  X509* const subject = made.get();
  X509* const issuer = certificate_ ? certificate_.get() : subject;
  std::uint64_t serial = 0;
  bool is_sound =
      made && getrandom(&serial, sizeof serial, 0) == sizeof serial &&
      api_.X509_set_version(subject, X509_VERSION_3) == 1 &&
      api_.ASN1_INTEGER_set_uint64(api_.X509_get_serialNumber(subject), serial | 1U) == 1 &&
      api_.X509_gmtime_adj(api_.X509_getm_notBefore(subject), -kDay) != nullptr &&
      api_.X509_gmtime_adj(api_.X509_getm_notAfter(subject), 365 * kDay) != nullptr &&
      api_.X509_NAME_add_entry_by_txt(api_.X509_get_subject_name(subject), "CN", MBSTRING_ASC,
                                      reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1 &&
      api_.X509_set_issuer_name(subject, api_.X509_get_subject_name(issuer)) == 1 &&
      api_.X509_set_pubkey(subject, key) == 1;
  X509V3_CTX context{};
  api_.X509V3_set_ctx(&context, issuer, subject, nullptr, nullptr, 0);
  const auto add = [&](const char* kind, const char* value) {
    if (!is_sound) return;
    const Owned<X509_EXTENSION> extension{api_.X509V3_EXT_nconf(nullptr, &context, kind, value),
                                          api_.X509_EXTENSION_free};
    is_sound = extension && api_.X509_add_ext(subject, extension.get(), -1) == 1;
  };
  // Python's strict check demands both identifiers.
  add("subjectKeyIdentifier", "hash");
  if (issuer != subject) add("authorityKeyIdentifier", "keyid");
  for (const auto& [kind, value] : extensions) add(kind, value.c_str());
  if (is_sound && api_.X509_sign(subject, key_.get(), api_.EVP_sha256()) > 0) return made;
  return fail(concat("can't make a certificate: ", api_.last_error()));
}

Result<Owned<SSL>> Authority::pose_as(const Host& host) const {
  // Java names no server when it connects to `localhost`.
  const char* other_name = host.address && host.is_loopback() ? ",DNS:localhost" : "";
  BW_TRY(const Owned<X509> certificate,
         certify(servers_key_.get(), "blastwall proxy",
                 {{"basicConstraints", "critical,CA:FALSE"},
                  {"keyUsage", "critical,digitalSignature"},
                  {"extendedKeyUsage", "serverAuth"},
                  {"subjectAltName", concat(host.address ? "IP:" : "DNS:", host.name, other_name)}}));
  Owned<SSL> session{api_.SSL_new(context_.get()), api_.SSL_free};
  if (!session || api_.SSL_use_certificate(session.get(), certificate.get()) != 1 ||
      api_.SSL_use_PrivateKey(session.get(), servers_key_.get()) != 1)
    return fail(concat("can't start TLS: ", api_.last_error()));
  api_.SSL_set_accept_state(session.get());
  return session;
}

}  // namespace blastwall::net
