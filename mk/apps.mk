# Real applications as Debian ships them, traced and untraced. Longer than the quick suite.
.PHONY: check-apps

check-apps:
	@contrib/deps build cluster test apps
	@$(MAKE) $(SUBMAKE_FLAGS) all test-programs
	@BUILD=$(BUILD) tests/run $(sort $(wildcard tests/apps/*.bats))
