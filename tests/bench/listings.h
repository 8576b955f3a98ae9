/* What long lists, the largest transactions and clients that do not read cost others. */
#pragma once

void listings_measure(void);
