#include "net/tls.h"

#ifdef DELAYQ_TLS

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

static delayq_status load_files(SSL_CTX *context, const delayq_client_options *options,
                                struct error *error)
{
    /* An encrypted key then fails, where OpenSSL would ask at the terminal for its passphrase. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (options->tls_ca_file ? !SSL_CTX_load_verify_locations(context, options->tls_ca_file, NULL)
                             : !SSL_CTX_set_default_verify_paths(context))
        return fail(error, DELAYQ_E_INVALID, "cannot read the authorities' certificates from %s",
                    options->tls_ca_file ? options->tls_ca_file : "the system");
    if ((options->tls_cert_file || options->tls_key_file) &&
        !(options->tls_cert_file && options->tls_key_file &&
          SSL_CTX_use_certificate_chain_file(context, options->tls_cert_file) == 1 &&
          SSL_CTX_use_PrivateKey_file(context, options->tls_key_file, SSL_FILETYPE_PEM) == 1))
        return fail(error, DELAYQ_E_INVALID, "cannot read the client's certificate and its key");
    return DELAYQ_OK;
}

delayq_status tls_context_new(const delayq_client_options *options, SSL_CTX **made,
                              struct error *error)
{
    SSL_CTX *context = *made = SSL_CTX_new(TLS_client_method());

    if (!context)
        return fail_for_memory(error);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);

    delayq_status status = load_files(context, options, error);

    ERR_clear_error();
    return status;
}

void tls_context_free(SSL_CTX *context)
{
    SSL_CTX_free(context);
}

SSL *tls_new(SSL_CTX *context, const char *host, int descriptor)
{
    SSL *tls = SSL_new(context);
    bool named = tls && (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host) ||
                         (SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host)));

    if (named && SSL_set_fd(tls, descriptor)) {
        SSL_set_connect_state(tls);
        return tls;
    }
    SSL_free(tls);
    return NULL;
}

void tls_free(SSL *tls)
{
    SSL_free(tls);
}

static void explain(const SSL *tls, int outcome, struct error *cause)
{
    long verdict = SSL_get_verify_result(tls);
    const char *reason =
        outcome == SSL_ERROR_SSL ? ERR_reason_error_string(ERR_peek_error()) : NULL;

    if (verdict != X509_V_OK)
        fail(cause, DELAYQ_E_CONNECTION, "its TLS certificate is not trusted: %s",
             X509_verify_cert_error_string(verdict));
    else if (reason && ERR_GET_REASON(ERR_peek_error()) == SSL_R_WRONG_VERSION_NUMBER)
        fail(cause, DELAYQ_E_CONNECTION, "it does not speak TLS on that port, as rediss:// needs");
    else if (reason)
        fail(cause, DELAYQ_E_CONNECTION, "TLS failed: %s", reason);
    else
        fail_for_errno(cause, outcome == SSL_ERROR_SYSCALL ? errno : 0);
    ERR_clear_error();
}

ssize_t tls_transfer(SSL *tls, bool writing, void *data, size_t size, bool *needs_room,
                     struct error *cause)
{
    size_t done;

    ERR_clear_error();
    errno = 0;

    int outcome = SSL_get_error(tls, writing ? SSL_write_ex(tls, data, size, &done)
                                             : SSL_read_ex(tls, data, size, &done));

    *needs_room = outcome == SSL_ERROR_WANT_WRITE;
    if (outcome == SSL_ERROR_NONE)
        return (ssize_t)done;
    if (outcome == SSL_ERROR_WANT_READ || outcome == SSL_ERROR_WANT_WRITE)
        return 0;
    explain(tls, outcome, cause);
    return -1;
}

#else

delayq_status tls_context_new(const delayq_client_options *options, struct ssl_ctx_st **context,
                              struct error *error)
{
    (void)options;
    *context = NULL;
    return fail(error, DELAYQ_E_INVALID,
                "rediss:// needs TLS, and libdelayq was built with TLS=no");
}

void tls_context_free(struct ssl_ctx_st *context)
{
    (void)context;
}

struct ssl_st *tls_new(struct ssl_ctx_st *context, const char *host, int descriptor)
{
    (void)context, (void)host, (void)descriptor;
    return NULL;
}

void tls_free(struct ssl_st *tls)
{
    (void)tls;
}

ssize_t tls_transfer(struct ssl_st *tls, bool writing, void *data, size_t size, bool *needs_room,
                     struct error *cause)
{
    (void)tls, (void)writing, (void)data, (void)size, (void)needs_room, (void)cause;
    return -1;
}

#endif
