/* The log thread, which follows the log, and leads it when its turn comes. */
#pragma once

void *log_thread_run(void *shared);
