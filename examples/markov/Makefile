markov: markov.c
	$(CC) -std=c99 -O2 -Wall $(CFLAGS) -o $@ $< $(LDFLAGS) -lOpenCL -lm

check: markov
	./markov

.PHONY: check
