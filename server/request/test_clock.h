/* Carries out CLOCK ADVANCE, a slice in each turn, and then answers it. */
#pragma once

#include "request/service.h"

void test_clock_advance(struct service *service);
