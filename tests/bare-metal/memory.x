/* Less than the MPS2 board has: the size of a small microcontroller. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 512K
  RAM : ORIGIN = 0x20000000, LENGTH = 96K
}
