/* 5M jobs of 1 KiB under payload-memory 64mb, with the scratch file out of the page cache. */
#pragma once

void payloads_measure(void);
