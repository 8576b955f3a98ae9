# The test programs. Each tests/unit/*_test.c and tests/e2e/*_test.c is one.

# Expanded on use, so that building the server needs none of these packages.
TEST_PACKAGES := cmocka hiredis
TEST_CPPFLAGS = $(SERVER_CPPFLAGS) -Itests $(call package_cflags,$(TEST_PACKAGES))
TEST_LIBS = $(call package_libs,$(TEST_PACKAGES)) $(SERVER_LIBS)

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
E2E_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/e2e/*_test.c))
SUPPORT_ARCHIVE := $(BUILD)/tests/support.a

$(BUILD)/tests/%.o: PART_FLAGS = $(TEST_CPPFLAGS)

$(SUPPORT_ARCHIVE): $(call objects_of,$(wildcard tests/support/*.c))

$(UNIT_TESTS) $(E2E_TESTS): %: %.o $(SUPPORT_ARCHIVE) $(SERVER_ARCHIVE)
	$(call step,LINK) $(LINK) -fno-lto -o $@ $^ $(TEST_LIBS)

.PHONY: test
test: $(SERVER) $(UNIT_TESTS) $(E2E_TESTS)
	@set -e; for program in $(UNIT_TESTS) $(E2E_TESTS); do $$program; done
