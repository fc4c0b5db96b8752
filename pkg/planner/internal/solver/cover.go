package solver

import (
	"cmp"
	"slices"
)

// The search for a cover gives up after so many steps. What it has by then is a cover all the same.
const countSteps, tieSteps = 50_000, 1_000

// smallestCover returns the indexes of the fewest items whose sum reaches need in every column, or
// gets as near as all items would. Of equally few, it avoids the last item if it can, then the one
// before, and so on. It also returns the work done.
func smallestCover(items [][]int64, need []int64) (best []int, work int) {
	// One item is often enough, and then the first that will do is the answer.
	enough := func(item []int64) bool { return covers(item, need) }
	if i := slices.IndexFunc(items, enough); i >= 0 && !met(need) {
		return []int{i}, i
	}
	c := newCover(items, need)
	best = c.greedy()
	for len(best) > 1 {
		fewer, ok := c.find(len(best)-1, countSteps)
		if !ok {
			break
		}
		best = fewer
	}
	for i := len(items) - 1; i >= 0; i-- {
		place := slices.Index(c.allowed, i)
		c.allowed = slices.Delete(c.allowed, place, place+1)
		if !slices.Contains(best, i) {
			continue
		}
		if without, ok := c.find(len(best), tieSteps); ok {
			best = without
		} else {
			c.allowed = slices.Insert(c.allowed, place, i)
		}
	}
	slices.Sort(best)
	return best, c.work
}

// cover is a branch-and-bound search. It keeps the columns that have a need, and adds one that sums
// each item's share of those needs, which prunes far more than the columns do one by one.
type cover struct {
	items   [][]int64
	need    []int64
	allowed []int // by falling share

	// reach[(i*(count+1)+k)*width+c] is the most that k of allowed[i:] add up to in column c.
	reach        []int64
	count, steps int
	chosen       []int
	work         int
}

func newCover(items [][]int64, need []int64) *cover {
	const whole = 1 << 20
	width := len(need) + 1
	c := &cover{items: make([][]int64, len(items)), allowed: make([]int, len(items)), work: 10 * len(items)}
	cells := make([]int64, len(items)*width)
	for i := range items {
		c.items[i], c.allowed[i] = cells[i*width:i*width+1], i
	}
	c.need = []int64{0}
	for column, amount := range need {
		var all int64
		for _, item := range items {
			all += item[column]
		}
		amount = min(amount, all)
		if amount == 0 {
			continue
		}
		c.need[0] += whole
		c.need = append(c.need, amount)
		for i, item := range items {
			useful := min(item[column], amount)
			c.items[i][0] += int64(float64(useful)/float64(amount)*whole) + 1
			c.items[i] = append(c.items[i], useful)
		}
	}
	slices.SortStableFunc(c.allowed, func(a, b int) int { return slices.Compare(c.items[b], c.items[a]) })
	return c
}

func covers(item, need []int64) bool {
	for column, amount := range need {
		if item[column] < amount {
			return false
		}
	}
	return true
}

func met(need []int64) bool { return slices.Max(need) <= 0 }

func (c *cover) take(need []int64, item int, sign int64) {
	for column, amount := range c.items[item] {
		need[column] -= sign * amount
	}
}

// greedy takes, each time, the item that covers most of what is still needed.
func (c *cover) greedy() (chosen []int) {
	need, left := slices.Clone(c.need), slices.Clone(c.allowed)
	gain := func(item int) (sum float64) {
		for column := 1; column < len(need); column++ {
			sum += float64(min(c.items[item][column], max(need[column], 0))) / float64(c.need[column])
		}
		return sum
	}
	for !met(need) && len(left) > 0 {
		best := slices.MaxFunc(left, func(a, b int) int { return cmp.Compare(gain(a), gain(b)) })
		left = slices.DeleteFunc(left, func(item int) bool { return item == best })
		chosen = append(chosen, best)
		c.take(need, best, 1)
	}
	return chosen
}

// find looks for a cover of at most count allowed items.
func (c *cover) find(count, steps int) ([]int, bool) {
	c.count, c.steps, c.chosen = count, steps, nil
	width, stride := len(c.need), (count+1)*len(c.need)
	c.reach = append(c.reach[:0], make([]int64, (len(c.allowed)+1)*stride)...)
	for i, item := range slices.Backward(c.allowed) {
		here, after := c.reach[i*stride:], c.reach[(i+1)*stride:]
		for cell := width; cell < stride; cell++ {
			here[cell] = max(after[cell], after[cell-width]+c.items[item][cell%width])
		}
	}
	found := c.extend(0, slices.Clone(c.need))
	c.work += steps - c.steps + len(c.reach)/4
	return c.chosen, found
}

func (c *cover) extend(from int, need []int64) bool {
	if met(need) {
		return true
	}
	left := c.count - len(c.chosen)
	for i := from; i < len(c.allowed) && c.steps > 0; i++ {
		c.steps--
		for column, reach := range c.reach[(i*(c.count+1)+left)*len(need):][:len(need)] {
			if reach < need[column] {
				return false
			}
		}
		item := c.allowed[i]
		if i > from && slices.Equal(c.items[item], c.items[c.allowed[i-1]]) {
			continue
		}
		c.chosen = append(c.chosen, item)
		c.take(need, item, 1)
		if c.extend(i+1, need) {
			return true
		}
		c.take(need, item, -1)
		c.chosen = c.chosen[:len(c.chosen)-1]
	}
	return false
}
