/* An object that no loader should take. */
void outside_function(void);
void caller_run(void);

void caller_run(void)
{
    outside_function();
}
