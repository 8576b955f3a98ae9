/* What groups cost, and whether they are fair. */
#pragma once

void groups_measure(void);
