/* Puts the functions of one module side by side. See docs/internals/performance.md. */
SECTIONS { .text : { *(SORT_BY_NAME(.text*)) } } INSERT BEFORE .init;
