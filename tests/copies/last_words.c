/* A library's destructor runs after the shim's, and before the driver's. */
void (*last_words)(void);

__attribute__((destructor)) static void unload(void)
{
    if (last_words)
        last_words();
}
