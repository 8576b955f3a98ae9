/*
 * The dashboard's way to the command table. A request's body is a pipeline in RESP, and the answer
 * is its replies in RESP3, so that names and payloads stay bytes all the way.
 */
#pragma once

#include "http/exchange.h"

struct exchange *commands_begin(struct service *service, struct evhttp_request *request);
