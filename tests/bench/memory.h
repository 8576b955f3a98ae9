/* What failures and idle queues take, and how memory comes back. */
#pragma once

void memory_measure(void);
