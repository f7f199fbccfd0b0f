// Writes 1000 lines of ten bytes through C++ streams and reads them back.
#include <fstream>
#include <iostream>
#include <string>

int main()
{
	{
		std::ofstream out("data");
		for (int i = 0; i < 1000; i++)
			out << 100000000 + i << '\n';
	}
	std::ifstream in("data");
	int lines = 0;
	for (std::string line; std::getline(in, line);)
		lines++;
	std::cout << lines << std::endl;
}
