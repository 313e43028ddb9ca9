TUNE ?= tune
TIME ?= 5s
CFLAGS ?= -O2 -Wall -Wextra

build/edges: edges.c build/libkernels.a
	$(CC) $(CFLAGS) -Ibuild edges.c build/libkernels.a -pthread -lm -o $@

build/libkernels.a: kernels.yaml winners.txt
	"$(TUNE)" export --config kernels.yaml --db winners.txt --out build --require-tuned

# Tunes afresh on this machine, and replaces the committed winners.
tune:
	rm -rf build/tuning && mkdir -p build/tuning
	"$(TUNE)" --config kernels.yaml --db build/tuning/tune.db --time $(TIME)
	"$(TUNE)" db dump --db build/tuning/tune.db > build/tuning/winners.txt
	mv build/tuning/winners.txt winners.txt

clean:
	rm -rf build

.PHONY: tune clean
