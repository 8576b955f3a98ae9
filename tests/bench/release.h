/* Today's server against the first release, whose program $BENCH_RELEASE names. */
#pragma once

void release_compare(void);
