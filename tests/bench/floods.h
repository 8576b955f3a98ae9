/* How late another queue is beside work that is spread over very many queues. */
#pragma once

void floods_measure(void);
