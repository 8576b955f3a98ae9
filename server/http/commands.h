/*
 * The dashboard's way to the command table. A request's body is a pipeline in RESP, and the answer
 * is its replies in RESP3, so that names and payloads stay bytes all the way.
 */
#pragma once

#include "http/exchange.h"

struct exchange *commands_begin(struct session *session, struct evhttp_request *request);

/*
 * Writes who is logged in, as a map: its `name`, the `queues` that it may name as patterns, and the
 * `commands` that it may send here or see through another route. "PAUSE ID" and "RESUME ID" stand
 * for those forms.
 */
void commands_describe_user(struct session *session);
