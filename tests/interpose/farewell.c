/* A library whose destructor is among the last things to run. */
void (*in_library_destructor)(void);

__attribute__((destructor)) static void destruct(void)
{
    if (in_library_destructor)
        in_library_destructor();
}
