/* The executor's thread that sends the handlers' answers and extends their leases. */
#pragma once

void *responder_run(void *executor);
