# make bench [ONLY='calls hpcc'] [ROUNDS=9] [SCALE=0.1]
.PHONY: bench

bench:
	@contrib/deps build cluster bench
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all test-programs
	@python3 -B tests/bench --build $(BUILD) $(ROUNDS:%=--rounds %) $(SCALE:%=--scale %) $(ONLY)
