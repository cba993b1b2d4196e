#pragma once

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <memory>

#include "base/shared_library.hpp"

namespace blastwall::net {

/// The system's OpenSSL 3, so that it has the system's security updates.
struct OpenSsl {
  SharedLibrary library{"libssl.so.3", "libssl3"};
  BW_IMPORT(ASN1_INTEGER_set_uint64);
  BW_IMPORT(BIO_ctrl);
  BW_IMPORT(BIO_free_all);
  BW_IMPORT(BIO_new);
  BW_IMPORT(BIO_s_mem);
  BW_IMPORT(BIO_write);
  BW_IMPORT(ERR_clear_error);
  BW_IMPORT(ERR_peek_last_error);
  BW_IMPORT(ERR_reason_error_string);
  BW_IMPORT(EVP_PKEY_Q_keygen);
  BW_IMPORT(EVP_PKEY_free);
  BW_IMPORT(EVP_sha256);
  BW_IMPORT(OPENSSL_sk_num);
  BW_IMPORT(OPENSSL_sk_value);
  BW_IMPORT(PEM_read_bio_PrivateKey);
  BW_IMPORT(PEM_read_bio_X509);
  BW_IMPORT(PEM_write_bio_X509);
  BW_IMPORT(SSL_CTX_check_private_key);
  BW_IMPORT(SSL_CTX_ctrl);
  BW_IMPORT(SSL_CTX_free);
  BW_IMPORT(SSL_CTX_get_cert_store);
  BW_IMPORT(SSL_CTX_new);
  BW_IMPORT(SSL_CTX_set_cert_verify_callback);
  BW_IMPORT(SSL_CTX_set_default_verify_dir);
  BW_IMPORT(SSL_CTX_set_num_tickets);
  BW_IMPORT(SSL_CTX_set_options);
  BW_IMPORT(SSL_CTX_set_verify);
  BW_IMPORT(SSL_CTX_use_PrivateKey);
  BW_IMPORT(SSL_CTX_use_certificate);
  BW_IMPORT(SSL_ctrl);
  BW_IMPORT(SSL_do_handshake);
  BW_IMPORT(SSL_free);
  BW_IMPORT(SSL_get0_param);
  BW_IMPORT(SSL_get_error);
  BW_IMPORT(SSL_get_rbio);
  BW_IMPORT(SSL_get_verify_result);
  BW_IMPORT(SSL_get_wbio);
  BW_IMPORT(SSL_new);
  BW_IMPORT(SSL_read_ex);
  BW_IMPORT(SSL_set1_host);
  BW_IMPORT(SSL_set_accept_state);
  BW_IMPORT(SSL_set_bio);
  BW_IMPORT(SSL_set_connect_state);
  BW_IMPORT(SSL_shutdown);
  BW_IMPORT(SSL_use_PrivateKey);
  BW_IMPORT(SSL_use_certificate);
  BW_IMPORT(SSL_write_ex);
  BW_IMPORT(TLS_client_method);
  BW_IMPORT(TLS_server_method);
  BW_IMPORT(X509V3_EXT_nconf);
  BW_IMPORT(X509V3_set_ctx);
  BW_IMPORT(X509_EXTENSION_free);
  BW_IMPORT(X509_NAME_add_entry_by_txt);
  BW_IMPORT(X509_NAME_get0_der);
  BW_IMPORT(X509_STORE_CTX_get0_untrusted);
  BW_IMPORT(X509_STORE_add_cert);
  BW_IMPORT(X509_VERIFY_PARAM_set1_ip_asc);
  BW_IMPORT(X509_add_ext);
  BW_IMPORT(X509_free);
  BW_IMPORT(X509_get_issuer_name);
  BW_IMPORT(X509_get_serialNumber);
  BW_IMPORT(X509_get_subject_name);
  BW_IMPORT(X509_getm_notAfter);
  BW_IMPORT(X509_getm_notBefore);
  BW_IMPORT(X509_gmtime_adj);
  BW_IMPORT(X509_new);
  BW_IMPORT(X509_set_issuer_name);
  BW_IMPORT(X509_set_pubkey);
  BW_IMPORT(X509_set_version);
  BW_IMPORT(X509_sign);
  BW_IMPORT(X509_verify_cert);
  BW_IMPORT(X509_verify_cert_error_string);
  BW_IMPORT(d2i_X509);

  /// The latest error of this thread, in words.
  [[nodiscard]] const char* last_error() const {
    const char* reason = ERR_reason_error_string(ERR_peek_last_error());
    return reason == nullptr ? "no cause is given" : reason;
  }
  /// What a memory BIO holds.
  [[nodiscard]] std::string_view content_of(BIO* memory) const {
    char* start = nullptr;
    const long size = BIO_ctrl(memory, BIO_CTRL_INFO, 0, static_cast<void*>(&start));
    return {start, static_cast<std::size_t>(size)};
  }
};

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

}  // namespace blastwall::net
