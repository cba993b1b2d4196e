# Each target first installs the packages that it needs and that are missing.
CMAKE_FLAGS ?=

.PHONY: all demo test test-kernels sanitize soak lint quick-lint bench deb npm wheel clean

all:
	@scripts/install-packages build
	cmake --preset release $(CMAKE_FLAGS)
	cmake --build --preset release --target blastwall

demo: all
	@scripts/demo

wheel: all
	@scripts/install-packages wheel
	BLASTWALL_WHEEL_BINARY=$(CURDIR)/build/blastwall python3 -m pip wheel --no-deps --wheel-dir build/dist .

test: PRESET = release
test: FOLDER = build
sanitize: PRESET = sanitize
sanitize: FOLDER = build-sanitize
test sanitize:
	@scripts/install-packages build test package
	@scripts/install-mcp-peers
	@scripts/install-schemathesis
	@scripts/install-python-peers
	@scripts/install-node-tools
	@scripts/install-browser
	@scripts/install-toolchains
	@scripts/install-agents
	cmake --preset $(PRESET) $(CMAKE_FLAGS)
	cmake --build --preset $(PRESET)
	ctest --preset $(PRESET) --parallel $$(($$(nproc) + 1)) --no-tests=error --output-junit results.xml
	python3 -B scripts/check_skips.py $(FOLDER)/results.xml

test-kernels: all
	@scripts/install-packages test kernels
	cmake --build --preset release --target wall_tests workspace_tests runtime_tests
	python3 -B tests/kernels/run.py

soak: all
	@scripts/install-packages test
	python3 -B tests/soak/soak.py build/blastwall
	cmake --preset threads $(CMAKE_FLAGS)
	cmake --build --preset threads
	python3 -B tests/soak/soak.py build-threads/blastwall --races

lint: quick-lint
	scripts/lint tidy

quick-lint:
	@scripts/install-packages build lint
	cmake --preset release -B build/lint -DBLASTWALL_JOIN_SOURCES=OFF $(CMAKE_FLAGS)
	scripts/lint

bench: all
	@scripts/install-packages bench
	@scripts/install-agents
	-npm install --silent --ignore-scripts --no-save --prefix .cache/peers @anthropic-ai/sandbox-runtime@0.0.84
	bench/run

deb npm: all
	@scripts/install-packages package
	packaging/make-$@ build build/dist

clean:
	rm -rf build build-sanitize build-threads build-fuzz build-arm64
