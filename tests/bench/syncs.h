/* What syncs cost: against none, and where they are as slow as on a cloud volume. */
#pragma once

void syncs_measure(void);
