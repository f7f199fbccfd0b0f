#include "view/server.h"

#include "common/error.h"
#include "view/assets.h"
#include "view/server_guard.h"

#include <microhttpd.h>
#include <netdb.h>
#include <stdatomic.h>
#include <unistd.h>
#include <zstd.h>

#define MOST_BODY_BYTES (64 << 10)
#define MOST_HEADER_BYTES (128 << 10)
#define MOST_CONNECTIONS 256
#define STRANGER_TIMEOUT_S 5U
#define TIMEOUT_S 60U
#define LEAST_PACKED_BYTES 1024
#define ENTRY "main.js"

struct server {
	struct viewer *viewer;
	struct guard guard;
	char *script;
	unsigned port;
	_Atomic gint64 last_request_us;
};

/* An admitted request, while its body arrives. */
struct exchange {
	const char *path;
	gboolean ends_with_slash;
	GString *body;
	size_t most_body_bytes;
};

static const char *const safety_headers[][2] = {
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data: blob:; "
         "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Cross-Origin-Opener-Policy", "same-origin"},
        {"Cache-Control", "no-store"},
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static struct MHD_Response *new_response(struct MHD_Connection *connection, const char *text)
{
	size_t size = strlen(text);
	if (size < LEAST_PACKED_BYTES || !strstr(header(connection, "Accept-Encoding") ?: "", "zstd"))
		return MHD_create_response_from_buffer(size, (void *)text, MHD_RESPMEM_MUST_COPY);
	void *packed = g_malloc(ZSTD_compressBound(size));
	size = ZSTD_compress(packed, ZSTD_compressBound(size), text, size, 1);
	struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(size, packed, g_free);
	MHD_add_response_header(response, "Content-Encoding", "zstd");
	return response;
}

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned status, struct MHD_Response *response)
{
	for (size_t i = 0; i < G_N_ELEMENTS(safety_headers); i++)
		MHD_add_response_header(response, safety_headers[i][0], safety_headers[i][1]);
	enum MHD_Result result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result send_text(struct MHD_Connection *connection, unsigned status, const char *type, const char *text)
{
	struct MHD_Response *response = new_response(connection, text);
	MHD_add_response_header(response, "Content-Type", type);
	return send_response(connection, status, response);
}

static enum MHD_Result send_error(struct MHD_Connection *connection, const GError *error)
{
	g_autoptr(json_t) object = json_pack("{s:o}", "error", experiment_json_text(error->message));
	g_autofree char *text = json_dumps(object, 0);
	return send_text(connection, request_status(error), "application/json", text);
}

/*
 * From a ticket, or from the token without the slash that relative URLs need.
 * Open OnDemand's /rnode puts its prefix in place of the leading dots, and without any, before the first slash.
 */
static enum MHD_Result send_to_page(const struct server *server, struct MHD_Connection *connection,
                                    const struct exchange *exchange)
{
	g_autofree char *location =
	        g_strdup_printf("%s/%s/", exchange->ends_with_slash ? ".." : ".", server->guard.token);
	struct MHD_Response *response = new_response(connection, "");
	MHD_add_response_header(response, "Location", location);
	return send_response(connection, MHD_HTTP_TEMPORARY_REDIRECT, response);
}

static enum MHD_Result take_parameter(void *parameters, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *name,
                                      const char *value)
{
	g_hash_table_insert(parameters, (void *)name, (void *)(value ?: ""));
	return MHD_YES;
}

/* A GET with its parameters in the body, as proxies pass on only short addresses. */
static gboolean is_long_query(struct MHD_Connection *connection, const char *method)
{
	return g_str_equal(method, "POST") &&
	       g_str_has_prefix(header(connection, "Content-Type") ?: "", MHD_HTTP_POST_ENCODING_FORM_URLENCODED);
}

static GHashTable *parameters_of(struct MHD_Connection *connection, const GString *form, GError **error)
{
	if (form)
		return g_uri_parse_params(form->str, (gssize)form->len, "&", G_URI_PARAMS_WWW_FORM, NULL)
		               ?: request_refuse(error, REFUSAL_BAD, "the body is no list like NAME=VALUE&NAME=VALUE");
	GHashTable *parameters = g_hash_table_new(g_str_hash, g_str_equal);
	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, take_parameter, parameters);
	return parameters;
}

static enum MHD_Result answer(const struct server *server, struct MHD_Connection *connection, const char *method,
                              const struct exchange *exchange)
{
	if (!*exchange->path)
		return send_to_page(server, connection, exchange);
	const GString *form = is_long_query(connection, method) ? exchange->body : NULL;
	method = form || g_str_equal(method, "HEAD") ? "GET" : method;
	const char *name = exchange->path[1] ? exchange->path + 1 : "index.html";
	const char *asset = g_str_equal(method, "GET") ? assets_find(name) : NULL;
	if (asset)
		return send_text(connection, MHD_HTTP_OK, assets_media_type(name),
		                 g_str_equal(name, ENTRY) ? server->script : asset);
	g_autoptr(GError) error = NULL;
	g_autoptr(GHashTable) parameters = parameters_of(connection, form, &error);
	if (error)
		return send_error(connection, error);
	g_autofree char *text =
	        viewer_answer(server->viewer, &(struct request){method, name, parameters, exchange->body}, &error);
	return text ? send_text(connection, MHD_HTTP_OK, "application/json", text) : send_error(connection, error);
}

static const char *admit(struct server *server, struct MHD_Connection *connection, const char *url,
                         size_t most_body_bytes, GError **error)
{
	struct guard_request request = {
	        header(connection, "Host"), header(connection, "Origin"),
	        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd};
	const char *path = guard_admit(&server->guard, url, request, error);
	if (path && g_ascii_strtoull(header(connection, "Content-Length") ?: "0", NULL, 10) > most_body_bytes)
		return request_refuse(error, REFUSAL_TOO_LARGE, "a request's body may have at most %zu KiB",
		                      most_body_bytes >> 10);
	return path;
}

/* An answer at this point, before any body is read, also closes the connection. */
static enum MHD_Result begin_exchange(struct server *server, struct MHD_Connection *connection, const char *url,
                                      const char *method, void **state)
{
	g_autoptr(GError) error = NULL;
	size_t most_body_bytes = is_long_query(connection, method) ? MOST_HEADER_BYTES : MOST_BODY_BYTES;
	const char *path = admit(server, connection, url, most_body_bytes, &error);
	if (!path)
		return send_error(connection, error);
	*state = g_memdup2(&(struct exchange){path, g_str_has_suffix(url, "/"), g_string_new(NULL), most_body_bytes},
	                   sizeof(struct exchange));
	return MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, TIMEOUT_S);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url, const char *method,
                                  const char *version G_GNUC_UNUSED, const char *data, size_t *size, void **state)
{
	struct server *server = context;
	struct exchange *exchange = *state;
	if (!exchange)
		return begin_exchange(server, connection, url, method, state);
	server->last_request_us = g_get_monotonic_time();
	if (!*size)
		return answer(server, connection, method, exchange);
	g_string_append_len(exchange->body, data, (gssize)*size);
	*size = 0;
	return exchange->body->len <= exchange->most_body_bytes ? MHD_YES : MHD_NO;
}

static void on_completed(void *context G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
                         enum MHD_RequestTerminationCode reason G_GNUC_UNUSED)
{
	g_autofree struct exchange *exchange = g_steal_pointer(state);
	if (exchange)
		g_string_free(exchange->body, TRUE);
}

static int listen_at(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || (!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) &&
	               !bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, SOMAXCONN)))
		return fd;
	close(fd);
	return -1;
}

/* The socket is made here, because libmicrohttpd does not tell why it could not. */
static int open_socket(struct server *server, GError **error)
{
	const char *host = server->guard.host;
	g_autofree char *service = g_strdup_printf("%u", server->port);
	struct addrinfo *address;
	int fault = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address);
	if (fault) {
		fail(error, "cannot listen on %s: %s", host, gai_strerror(fault));
		return -1;
	}
	int fd = listen_at(address);
	if (fd < 0)
		fail_errno(error, "cannot listen on port %u of %s", server->port, host);
	else if (!getsockname(fd, address->ai_addr, &address->ai_addrlen))
		server->port =
		        ntohs(((const struct sockaddr_in *)address->ai_addr)->sin_port); /* IPv6 has it there too */
	freeaddrinfo(address);
	return fd;
}

static char *expand(const char *pattern, unsigned port)
{
	GString *text = g_string_new(pattern);
	g_autofree char *number = g_strdup_printf("%u", port);
	g_string_replace(text, "%n", g_get_host_name(), 0);
	g_string_replace(text, "%p", number, 0);
	return g_string_free(text, FALSE);
}

static gboolean find_proxy(struct server *server, const char *pattern, GError **error)
{
	g_autofree char *base = expand(pattern, server->port);
	g_autofree char *url = g_strconcat(base, g_str_has_suffix(base, "/") ? "" : "/", NULL);
	GUri *proxy = server->guard.proxy = g_uri_parse(url, G_URI_FLAGS_ENCODED | G_URI_FLAGS_SCHEME_NORMALIZE, NULL);
	return (proxy && g_uri_get_host(proxy) && g_str_has_prefix(g_uri_get_scheme(proxy), "http")) ||
	       fail(error, "the proxy is '%s', which is no URL like https://portal.example.org/rnode/%%n/%%p", pattern);
}

static gboolean start_daemon(struct server *server, int fd, GError **error)
{
	return MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, 0, NULL, NULL, on_request,
	                        server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
	                        MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
	                        STRANGER_TIMEOUT_S, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MOST_HEADER_BYTES,
	                        MHD_OPTION_END) ||
	       fail_errno(error, "cannot start the server");
}

const struct server *server_start(struct viewer *viewer, const struct server_options *options, GError **error)
{
	static struct server server;
	server.viewer = viewer;
	server.script = assets_script(ENTRY);
	server.port = options->port;
	server.guard.host = expand(options->host, options->port);
	server.last_request_us = g_get_monotonic_time();
	int fd = guard_make_token(&server.guard, error) ? open_socket(&server, error) : -1;
	gboolean is_ready = fd >= 0 && (!options->proxy || find_proxy(&server, options->proxy, error));
	return is_ready && start_daemon(&server, fd, error) ? &server : NULL;
}

json_t *server_contact(const struct server *server)
{
	const struct guard *guard = &server->guard;
	g_autofree char *proxy = guard->proxy ? g_uri_to_string(guard->proxy) : NULL;
	gboolean is_everywhere = g_str_equal(guard->host, "0.0.0.0") || g_str_equal(guard->host, "::");
	return json_pack("{s:s, s:s, s:b, s:i, s:s, s:s*}", "node", g_get_host_name(), "address",
	                 is_everywhere ? g_get_host_name() : guard->host, "is_loopback", guard_is_loopback(guard->host),
	                 "port", server->port, "token", guard->token, "proxy", proxy);
}

double server_idle_s(const struct server *server)
{
	return (double)(g_get_monotonic_time() - server->last_request_us) / G_USEC_PER_SEC;
}
