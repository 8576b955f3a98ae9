# The test programs. Each tests/unit/*_test.c, tests/sim/*_test.c and tests/e2e/*_test.c is one.

# Expanded on use, so that building the server needs none of these packages.
TEST_PACKAGES := cmocka jansson
TEST_CPPFLAGS = $(SERVER_CPPFLAGS) $(CLIENT_CPPFLAGS) -Itests $(call package_cflags,$(TEST_PACKAGES))
TEST_LIBS = $(call package_libs,$(TEST_PACKAGES)) $(CLIENT_LIBS) $(SERVER_LIBS)

# The tests of what this build leaves out. `make test` names them.
POSTGRES_TESTS := tests/sim/cluster_test.c tests/support/fake_database.c
TLS_TESTS := tests/e2e/tls_test.c tests/e2e/rotation_test.c tests/e2e/https_test.sh tests/e2e/command_tls_test.sh
ALLOCATOR_TESTS := tests/e2e/resident_test.c
TESTS_LEFT_OUT := $(strip $(if $(filter no,$(POSTGRES)),$(POSTGRES_TESTS)) $(if $(filter no,$(TLS)),$(TLS_TESTS)) \
	$(if $(SANITIZE),$(ALLOCATOR_TESTS)))

programs_of = $(patsubst %.c,$(BUILD)/%,$(filter-out $(TESTS_LEFT_OUT),$(wildcard $(1))))
TESTS := $(call programs_of,tests/unit/*_test.c tests/sim/*_test.c tests/e2e/*_test.c)
SHELL_TESTS := $(filter-out $(TESTS_LEFT_OUT),$(sort $(wildcard tests/e2e/*_test.sh)))
RUNNER := $(BUILD)/tests/runner/run-cases
BENCH := $(BUILD)/tests/bench/bench
PILOT := $(BUILD)/tests/cluster/pilot
WORKER := $(BUILD)/tests/workers/worker
SUPPORT_ARCHIVE := $(BUILD)/tests/support.a

# The server with a clock that a test can set, and syncs that it can make hang.
STAND_IN_SERVER := $(BUILD)/tests/stand-in-server

$(BUILD)/tests/%.o: PART_FLAGS = $(TEST_CPPFLAGS)

$(SUPPORT_ARCHIVE): $(call objects_of,$(filter-out $(TESTS_LEFT_OUT),$(call files_under,tests/support,*.c)))

$(RUNNER): $(call objects_of,$(wildcard tests/runner/*.c))
$(BENCH): $(call objects_of,$(wildcard tests/bench/*.c))
$(STAND_IN_SERVER): $(SERVER_MAIN) $(BUILD)/tests/e2e/stand_in_clock.o $(BUILD)/tests/e2e/stand_in_sync.o
$(TESTS) $(PILOT) $(WORKER): %: %.o

$(TESTS) $(RUNNER) $(BENCH) $(PILOT) $(WORKER) $(STAND_IN_SERVER): $(SUPPORT_ARCHIVE) $(SERVER_ARCHIVE) $(STATIC_LIBRARY)
	$(call step,LINK) $(LINK) -fno-lto -o $@ $(filter %.o,$^) $(filter %.a,$^) $(TEST_LIBS)

CASES = $(RUNNER) $(1) tests/cases/*.txt docs/recipes.md

.PHONY: test test-in-c test-in-scripts test-programs e2e-programs
e2e-programs: all $(filter $(BUILD)/tests/e2e/%,$(TESTS)) $(PILOT) $(STAND_IN_SERVER)
test-programs: e2e-programs $(TESTS) $(RUNNER) $(BENCH) $(WORKER)

# In two halves, which make -j runs side by side.
test: test-in-c test-in-scripts
	$(if $(TESTS_LEFT_OUT),@echo 'Not run with POSTGRES=$(POSTGRES) TLS=$(TLS) SANITIZE=$(SANITIZE): $(filter %_test.c %_test.sh,$(TESTS_LEFT_OUT))')

test-in-c: test-programs
	@BUILD=$(BUILD) scripts/tally $(TESTS)

test-in-scripts: test-programs
	@BUILD=$(BUILD) scripts/tally $(SHELL_TESTS) '$(call CASES)' '$(call CASES,--resp3)' '$(call CASES,--crash)' \
		'$(call CASES,--payload-memory 1)' '$(RUNNER) docs/commands.md docs/commands/*.md docs/schedules.md'

# For scripts/fuzz, which builds with clang and SANITIZE.
FUZZERS := $(call programs_of,tests/fuzz/*_fuzz.c)

$(FUZZERS): %: %.o $(SUPPORT_ARCHIVE) $(SERVER_ARCHIVE)
	$(call step,LINK) $(LINK) -fsanitize=fuzzer -o $@ $^ $(SERVER_LIBS)

.PHONY: fuzzers
fuzzers: $(FUZZERS)
