# make check                      build the library, and verify it
# make run PROGRAM=example        build example.c, with any further SOURCES, and run it
# make size                       the bytes of code that each trainer needs
# ... REAL=float                  in float
# ... BOARD=cortex-m4             on an emulated microcontroller
# ... CFLAGS='-O3 -march=native'  with other options; these are the quickest

REAL = double
BOARD = host
PROGRAM = example
SOURCES =
SIZE = size
BUILD = build/$(BOARD)-$(REAL)

ifeq ($(filter $(REAL),double float),)
$(error REAL is double or float, not $(REAL))
endif

ifeq ($(BOARD),host)
CFLAGS ?= -O3
# It lets the activations vectorise, and does not assume that numbers are finite.
BOARD_FLAGS = -fno-trapping-math
CHECKS = check example papers
else ifeq ($(BOARD),cortex-m4)
CC = arm-none-eabi-gcc
SIZE = arm-none-eabi-size
CFLAGS = -Os
BOARD_FLAGS = -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16
BOARD_SOURCES = cortex-m4/startup.c
BOARD_LINKING = -T cortex-m4/memory.ld -nostartfiles --specs=rdimon.specs --specs=nano.specs \
    -u _printf_float -Wl,--gc-sections
RUN = qemu-system-arm -M mps2-an386 -nographic -semihosting -nic none </dev/null -kernel
CHECKS = check example
else
$(error BOARD is host or cortex-m4, not $(BOARD))
endif

COMPILE = $(CC) -std=c99 -Wall -Wextra -Wpedantic -Werror -Wvla -Wdouble-promotion -I. \
    -ffp-contract=fast -fno-math-errno $(if $(filter float,$(REAL)),-DNB_FLOAT) \
    -ffunction-sections -fdata-sections $(BOARD_FLAGS) $(CFLAGS)

all: $(BUILD)/nbtrain.o

check: $(CHECKS:%=$(BUILD)/%)
	@for program in $^; do echo "== $$program"; $(RUN) $$program || exit 1; done

run: $(BUILD)/$(PROGRAM)
	$(RUN) $<

size: $(BUILD)/nbtrain.o $(patsubst %,$(BUILD)/%.o,lm mlm bfgs dfp descent backprop)
	@$(SIZE) $^

clean:
	rm -rf build

$(BUILD)/nbtrain.o: nbtrain.c nbtrain.h $(wildcard kernels/*.h kernels/*/*.h) $(BUILD)/command
	$(COMPILE) -c $< -o $@

$(BUILD)/%.o: $(BUILD)/nbtrain.o
	$(CC) -r -nostdlib -Wl,--gc-sections,-u,nb_$*_train$(if $(filter float,$(REAL)),_float) $< -o $@

$(BUILD)/%: %.c $(SOURCES) $(BOARD_SOURCES) $(BUILD)/nbtrain.o $(wildcard *.h)
	$(COMPILE) $(filter %.c %.o,$^) $(BOARD_LINKING) $(LDFLAGS) -lm -o $@

# It changes with the options, so that new ones rebuild everything.
$(BUILD)/command: always
	@mkdir -p $(BUILD)
	@echo '$(COMPILE) $(LDFLAGS)' | cmp -s - $@ || echo '$(COMPILE) $(LDFLAGS)' > $@

.PHONY: all check run size clean always
