#include "tls.h"

#ifdef DELAYQ_HIREDIS_SSL

#include <hiredis_ssl.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

delayq_status tls_new(const delayq_client_options *options, void **tls, struct error *error)
{
    SSL_CTX *context = *tls = SSL_CTX_new(TLS_client_method());

    if (!context)
        return fail_for_memory(error);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (options->tls_ca_file ? !SSL_CTX_load_verify_locations(context, options->tls_ca_file, NULL)
                             : !SSL_CTX_set_default_verify_paths(context))
        return fail(error, DELAYQ_E_INVALID, "cannot read the authorities' certificates");
    if ((options->tls_cert_file || options->tls_key_file) &&
        !(options->tls_cert_file && options->tls_key_file &&
          SSL_CTX_use_certificate_chain_file(context, options->tls_cert_file) == 1 &&
          SSL_CTX_use_PrivateKey_file(context, options->tls_key_file, SSL_FILETYPE_PEM) == 1))
        return fail(error, DELAYQ_E_INVALID, "cannot read the client's certificate and its key");
    return DELAYQ_OK;
}

void tls_free(void *tls)
{
    SSL_CTX_free(tls);
}

/* hiredis's own contexts check the certificate's chain, but not whom it is for. */
bool tls_start(void *tls, const char *host, redisContext *context)
{
    SSL *ssl = SSL_new(tls);
    bool named = ssl && (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host) ||
                         (SSL_set1_host(ssl, host) && SSL_set_tlsext_host_name(ssl, host)));

    if (named && redisInitiateSSL(context, ssl) == REDIS_OK)
        return true;
    SSL_free(ssl);
    return false;
}

#else

delayq_status tls_new(const delayq_client_options *options, void **tls, struct error *error)
{
    (void)options;
    *tls = NULL;
    return fail(error, DELAYQ_E_INVALID,
                "rediss:// needs a libdelayq built with a hiredis that has TLS (1.0 or later, with "
                "hiredis_ssl)");
}

void tls_free(void *tls)
{
    (void)tls;
}

bool tls_start(void *tls, const char *host, redisContext *context)
{
    (void)tls;
    (void)host;
    (void)context;
    return false;
}

#endif
