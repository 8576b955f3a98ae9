#include "net/tls.h"

#include "base/report.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <glib.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

struct tls_context {
    SSL_CTX *ssl;
};

struct tls {
    SSL *ssl;
    bool read_needs_write;
    bool broken;
};

static const char *first_error(void)
{
    unsigned long code = ERR_get_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);

    ERR_clear_error();
    return reason ? reason : "unknown error";
}

static bool check(int result, const char *setting, const char *path, struct failure *failure)
{
    return result == 1 || fail(failure, "cannot use %s %s: %s", setting, path, first_error());
}

static bool set_client_checks(SSL_CTX *ssl, const struct settings *settings, struct tls_use use,
                              struct failure *failure)
{
    const char *authorities = settings->tls_ca_cert_file;

    if (use.auth_clients == TLS_AUTH_NO)
        return true;
    if (!authorities[0])
        return fail(failure, "%s needs tls-ca-cert-file; set that, or set %s no", use.auth_setting,
                    use.auth_setting);
    SSL_CTX_set_verify(ssl,
                       SSL_VERIFY_PEER |
                           (use.auth_clients == TLS_AUTH_YES ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0),
                       NULL);
    return check(SSL_CTX_load_verify_file(ssl, authorities), "tls-ca-cert-file", authorities,
                 failure);
}

static bool configure(SSL_CTX *ssl, const struct settings *settings, struct tls_use use,
                      struct failure *failure)
{
    static const unsigned char session_context[] = "delayq";

    if (!settings->tls_cert_file[0] || !settings->tls_key_file[0])
        return fail(failure, "%s needs tls-cert-file and tls-key-file", use.setting);
    SSL_CTX_set_min_proto_version(ssl, TLS1_2_VERSION);
    SSL_CTX_set_options(ssl, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(ssl, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                              SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_id_context(ssl, session_context, sizeof session_context);

    /* An encrypted key then fails, where OpenSSL would wait at the terminal for its passphrase. */
    SSL_CTX_set_default_passwd_cb_userdata(ssl, "");
    return check(SSL_CTX_use_certificate_chain_file(ssl, settings->tls_cert_file), "tls-cert-file",
                 settings->tls_cert_file, failure) &&
           check(SSL_CTX_use_PrivateKey_file(ssl, settings->tls_key_file, SSL_FILETYPE_PEM),
                 "tls-key-file", settings->tls_key_file, failure) &&
           check(SSL_CTX_check_private_key(ssl), "tls-key-file", settings->tls_key_file, failure) &&
           set_client_checks(ssl, settings, use, failure);
}

/* It is served all the same, since clients may not check, and a server must be able to start. */
static void warn_of_dates(const SSL_CTX *ssl, const char *path)
{
    const X509 *certificate = SSL_CTX_get0_certificate(ssl);

    if (X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0)
        report(REPORT_WARNING, "tls-cert-file %s has expired, and clients will refuse it", path);
    else if (X509_cmp_current_time(X509_get0_notBefore(certificate)) > 0)
        report(REPORT_WARNING, "tls-cert-file %s is not valid yet, and clients will refuse it",
               path);
}

struct tls_context *tls_context_new(const struct settings *settings, struct tls_use use,
                                    struct failure *failure)
{
    struct tls_context *context = g_new(struct tls_context, 1);

    context->ssl = SSL_CTX_new(TLS_server_method());
    if (context->ssl ? configure(context->ssl, settings, use, failure)
                     : fail(failure, "cannot set up TLS: %s", first_error())) {
        warn_of_dates(context->ssl, settings->tls_cert_file);
        return context;
    }
    tls_context_free(context);
    return NULL;
}

void tls_context_free(struct tls_context *context)
{
    SSL_CTX_free(context->ssl);
    g_free(context);
}

void tls_context_swap(struct tls_context *one, struct tls_context *other)
{
    struct tls_context kept = *one;

    *one = *other;
    *other = kept;
}

struct tls *tls_new(struct tls_context *context, int descriptor)
{
    struct tls *tls = g_new0(struct tls, 1);

    tls->ssl = SSL_new(context->ssl);
    if (!tls->ssl || SSL_set_fd(tls->ssl, descriptor) != 1)
        g_error("out of memory for TLS");
    SSL_set_accept_state(tls->ssl);
    return tls;
}

void tls_free(struct tls *tls)
{
    if (!tls->broken && SSL_is_init_finished(tls->ssl))
        SSL_shutdown(tls->ssl);
    ERR_clear_error();
    SSL_free(tls->ssl);
    g_free(tls);
}

static ssize_t explain(struct tls *tls, int error)
{
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
        errno = EAGAIN;
        return -1;
    }
    if (error == SSL_ERROR_SSL)
        report(REPORT_VERBOSE, "TLS with a client failed: %s", first_error());
    ERR_clear_error();
    tls->broken = true;
    errno = ECONNRESET;
    return -1;
}

ssize_t tls_read(struct tls *tls, char *data, size_t size)
{
    size_t got;
    int error = SSL_get_error(tls->ssl, SSL_read_ex(tls->ssl, data, size, &got));

    tls->read_needs_write = error == SSL_ERROR_WANT_WRITE;
    if (error == SSL_ERROR_ZERO_RETURN)
        return 0;
    return error == SSL_ERROR_NONE ? (ssize_t)got : explain(tls, error);
}

ssize_t tls_write(struct tls *tls, const char *data, size_t size)
{
    size_t sent;
    int error = SSL_get_error(tls->ssl, SSL_write_ex(tls->ssl, data, size, &sent));

    return error == SSL_ERROR_NONE ? (ssize_t)sent : explain(tls, error);
}

bool tls_read_needs_write(const struct tls *tls)
{
    return tls->read_needs_write;
}

struct bufferevent *tls_stream_new(struct tls_context *context, struct event_base *base)
{
    SSL *ssl = SSL_new(context->ssl);
    struct bufferevent *stream =
        ssl ? bufferevent_openssl_socket_new(base, -1, ssl, BUFFEREVENT_SSL_ACCEPTING,
                                             BEV_OPT_CLOSE_ON_FREE)
            : NULL;

    /* Without a stream, libevent would serve the connection in the clear. */
    if (!stream)
        g_error("out of memory for TLS");
    return stream;
}

void tls_stream_flush(struct bufferevent *stream)
{
    SSL *ssl = bufferevent_openssl_get_ssl(stream);
    struct evbuffer *output = bufferevent_get_output(stream);
    size_t sent;

    for (size_t size; (size = evbuffer_get_length(output)) > 0 &&
                      SSL_write_ex(ssl, evbuffer_pullup(output, -1), size, &sent);)
        evbuffer_drain(output, sent);
    ERR_clear_error();
}

void tls_stream_end(struct bufferevent *stream)
{
    SSL *ssl = bufferevent_openssl_get_ssl(stream);

    if (SSL_is_init_finished(ssl))
        SSL_shutdown(ssl);
    ERR_clear_error();
}
